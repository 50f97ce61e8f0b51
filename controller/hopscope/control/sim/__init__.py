"""The controller of a simulated fabric, which stands still while the controller works."""
