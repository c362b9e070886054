"""The two forms of summary.md, and the Markdown that they share."""
