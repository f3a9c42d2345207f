"""What a script needs to drive an agent with nobody watching."""
