"""Grids of simulations, on many processes or machines. See docs/sweeps.md."""
