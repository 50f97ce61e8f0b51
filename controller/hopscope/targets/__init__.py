"""Whatever takes table entries and yields snapshots, and the loop that records them."""
