"""The half that runs inside environments, on Python 3.6 and later."""
