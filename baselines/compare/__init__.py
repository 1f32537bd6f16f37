"""Policies against scenarios and seeds: the runner, the statistics and the report."""
