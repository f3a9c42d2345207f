"""A restriction holds as its author plainly meant it, or is reported."""
