"""PIBT (Okumura et al., 2022). Start with `step.py`."""
