"""Training jobs: collectives and recorded schedules, as messages and steps that wait for them."""
