"""What a machine does once it has joined a fleet."""
