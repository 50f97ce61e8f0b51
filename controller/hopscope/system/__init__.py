"""What any program needs of its machine: signals, progress, gRPC settings and installed files."""
