"""The controller's own gRPC API: its server, and a client."""
