"""`rail_learned`: the rules around its network, and running that on NumPy alone."""
