"""Clock plans as users ask for them, and their independent check."""
