"""What an agent may do: presets, rules and remembered answers."""
