"""Runs recorded connections again. See docs/rerun.md, and docs/internals/records.md."""
