"""Ground truth: robot safety, motion, service, faults and the radio link."""
