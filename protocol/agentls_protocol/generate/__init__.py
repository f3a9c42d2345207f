"""Writes the JSON Schema, the TypeScript and Lua types and the reference from the method table."""
