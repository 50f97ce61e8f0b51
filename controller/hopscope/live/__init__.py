"""The programs that keep running: the controller's daemon, the embedded switch and the lab."""
