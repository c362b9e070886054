"""Prophet's forecasters."""
