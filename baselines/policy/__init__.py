"""What a policy is, and how one is built from a name, a function or a model."""
