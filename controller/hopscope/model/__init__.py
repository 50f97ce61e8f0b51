"""What a user describes, and what a switch reports. It depends on no other part."""
