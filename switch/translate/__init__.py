"""Translates p4c's BMv2 JSON into straight-line C++."""
