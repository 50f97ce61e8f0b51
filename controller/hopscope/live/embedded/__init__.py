"""The P4Runtime server of the embedded switch and of the agent's meters."""
