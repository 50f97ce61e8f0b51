"""Clocks that drift, in the simulator: Sundial's controller, and epochs on their time."""
