"""Sundial's controller, which plans the clock tree and plans again after a failure."""
