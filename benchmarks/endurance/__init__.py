"""Whether the shared daemon stays quick and small under load, over time and with a large store."""
