"""The client side of P4Runtime, and what it shares with the embedded server."""
