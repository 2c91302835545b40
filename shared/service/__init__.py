"""What a gateway and a hub both need to run as a service."""
