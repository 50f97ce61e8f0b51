"""Routes around the faults that diagnosis finds, as the fabric runs. See docs/repair.md."""
