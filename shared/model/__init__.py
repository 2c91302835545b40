"""The model bundle, and the parts of it that a gateway and the hub both read."""
