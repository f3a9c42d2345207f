"""Writes the JSON Schema, the TypeScript types and the reference from the method table."""
