"""A loop's passes at a glance."""
