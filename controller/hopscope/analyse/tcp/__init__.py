"""Says why a TCP transfer was slow, from the record of its connection. See docs/rerun.md."""
