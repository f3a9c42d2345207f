"""What happens to the files around a command."""
