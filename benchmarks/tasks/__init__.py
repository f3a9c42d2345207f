"""How many programming tasks each agent solves with one model, and at what price."""
