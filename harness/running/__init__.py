"""`run`: the core runner, joined to the features that assess its answers."""
