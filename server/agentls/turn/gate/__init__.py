"""What becomes of the calls that the model makes."""
