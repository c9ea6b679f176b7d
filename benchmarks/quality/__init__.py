"""How right the graders, validators and retriever are, on public data."""
