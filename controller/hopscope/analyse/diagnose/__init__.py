"""Names the cause of each lost packet, from the telemetry alone. See docs/diagnosis.md."""
