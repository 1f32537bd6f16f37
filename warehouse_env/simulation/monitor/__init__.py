"""Invariants, deadlocks and metrics, from ground truth. The coordinator never grades itself."""
