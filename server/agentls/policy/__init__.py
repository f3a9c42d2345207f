"""What an agent may do: rules, command analysis and the sandbox."""
