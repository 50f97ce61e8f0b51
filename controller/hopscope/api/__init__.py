"""The functions behind the names that `hopscope` exports."""
