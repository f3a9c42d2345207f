"""The way out of a sandbox. Nothing here depends on the system or on a back end."""
