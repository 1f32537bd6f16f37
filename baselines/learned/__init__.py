"""Learned agents. They run on NumPy alone; `baselines.training` makes their weights."""
