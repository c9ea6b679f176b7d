"""What users write, read into plain rows: task files, sheets of cases, labels and prompts."""
