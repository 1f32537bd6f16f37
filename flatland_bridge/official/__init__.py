"""All that touches Flatland or its files."""
