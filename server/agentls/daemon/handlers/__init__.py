"""The methods that clients call. Each converts its params, makes a call below, and replies."""
