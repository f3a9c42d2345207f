"""Finding files, text and changes."""
