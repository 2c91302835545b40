"""The structures in a hub's care, each judged as its decisions come."""
