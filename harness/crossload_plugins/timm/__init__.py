"""timm's image models."""
