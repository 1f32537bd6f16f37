"""The heap, reservation table and space-time A* that all planners share."""
