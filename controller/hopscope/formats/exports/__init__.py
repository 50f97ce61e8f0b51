"""A run's flows, in the formats of other tools."""
