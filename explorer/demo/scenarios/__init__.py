"""The demo's runs. Each scenario records a situation that the explorer can show."""
