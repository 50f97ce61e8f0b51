"""The controller of devices that run on their own clock."""
