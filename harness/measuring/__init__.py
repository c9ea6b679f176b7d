"""From calls to figures: drift by case and by model, and comparisons. Nothing here passes or fails."""
