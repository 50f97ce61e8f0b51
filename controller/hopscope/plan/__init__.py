"""Routes, sizes and table entries, from a topology and a load. One planner serves all targets."""
