"""What crosses the network: decisions, verdicts, their topics and the link that carries them."""
