"""The run folder: a manifest and Parquet tables. docs/runs.md describes the format."""
