"""The checks of each lab's exercises. A module lists them by name in `EXERCISES`."""
