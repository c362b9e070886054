"""What each kind of step does, in its own process."""
