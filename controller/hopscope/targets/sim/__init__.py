"""The ns-3 simulator as a target."""
