"""From snapshots to flows and lost packets. It knows no target, and no ground truth."""
