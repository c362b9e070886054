"""Shows results. Nothing here decides a verdict."""
