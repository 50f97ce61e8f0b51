"""Questions about a run's jobs."""
