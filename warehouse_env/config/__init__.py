"""Settings, scenarios, limits, and the problem that they make once checked against a map."""
