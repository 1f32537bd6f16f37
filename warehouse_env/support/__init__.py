"""What all three packages share: compiling, files, validation and plugins."""
