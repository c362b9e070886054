"""What the user brings: models, inputs and golden outputs. None of it is run or unpickled here."""
