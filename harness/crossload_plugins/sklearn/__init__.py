"""scikit-learn, and whatever has its methods."""
