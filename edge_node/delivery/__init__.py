"""Step 4: from a decision to the hub, whatever the power and the network do."""
