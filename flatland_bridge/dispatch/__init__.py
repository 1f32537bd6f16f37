"""The train dispatchers, and the reservation table and search that they share."""
