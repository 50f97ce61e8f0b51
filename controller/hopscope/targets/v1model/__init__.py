"""The driver of devices that run the v1model programs: their entries, registers and snapshots."""
