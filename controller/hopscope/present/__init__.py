"""Runs as pictures: the HTML report, and figures."""
