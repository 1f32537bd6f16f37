"""Running episodes in worker processes, and storing their results."""
