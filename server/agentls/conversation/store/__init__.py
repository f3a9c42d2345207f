"""All the SQL of conversations."""
