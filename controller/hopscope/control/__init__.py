"""Runs a fabric: the loop that turns its epochs, repair, and Sundial's controller."""
