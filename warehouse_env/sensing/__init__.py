"""What is read off the simulation: the view, observations and rewards."""
