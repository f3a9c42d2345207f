"""Keeps secrets out of what goes to a model, going by their content."""
