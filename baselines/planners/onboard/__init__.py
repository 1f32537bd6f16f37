"""Policies under which each robot decides from its own observation."""
