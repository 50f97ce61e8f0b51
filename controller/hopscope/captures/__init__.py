"""Packet captures, sent through two switches."""
