"""What the hub sends over MQTT: states to other systems, and commands to gateways."""
