"""What reports reveal: positions, reach, leases, closures, orders and allocation."""
