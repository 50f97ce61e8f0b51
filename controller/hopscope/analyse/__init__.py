"""Questions about a run. It reads the store alone, and knows no target."""
