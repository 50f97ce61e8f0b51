"""Clocks that drift, in the simulator: their nodes, and epochs on their time."""
