"""What to run: policies, scenarios, sweeps and seeds."""
