"""The long-lived process of an environment, which forks for each step."""
