"""The railway without Flatland: the track graph and the view."""
