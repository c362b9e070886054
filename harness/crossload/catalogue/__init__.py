"""What crossload knows of frameworks and formats, all of which comes from plugins."""
