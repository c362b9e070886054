"""spaCy's pipelines."""
