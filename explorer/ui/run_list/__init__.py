"""The list of runs, with its filters."""
