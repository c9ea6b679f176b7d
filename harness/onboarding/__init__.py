"""Getting a computer and a learner started: `doctor`, `init` and the first measurement."""
