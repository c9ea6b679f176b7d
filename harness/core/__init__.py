"""The path from a task to drift figures: tasks, runner, trace, drift. It imports no later feature."""
