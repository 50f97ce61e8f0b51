"""A scenario on real packets, in Mininet. See docs/lab.md."""
