"""The warehouse in the shapes that learning libraries ask for. Each loads only when used."""
