"""What a plugin's worker half is written against, and the look-ups that reach it."""
