"""The atlas: a map of what breaks, made from results.json files alone."""
