"""The kernel that steps and observes warehouses, and the PettingZoo and vector APIs on it."""
