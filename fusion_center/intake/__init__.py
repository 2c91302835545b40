"""Messages as they arrive: who sent each, and when its window happened."""
