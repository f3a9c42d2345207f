"""Learning what a command's own processes are about to write."""
