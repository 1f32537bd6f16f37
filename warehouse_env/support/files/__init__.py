"""Reading users' files with clear errors, and writing ours safely."""
