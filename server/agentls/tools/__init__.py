"""The built-in tools, and what every tool is made of."""
