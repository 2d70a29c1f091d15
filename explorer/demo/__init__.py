"""Sample rows in MJ's schema, for the demo, tests and benchmarks."""
