"""The step's request, its journal, and what it records of itself."""
