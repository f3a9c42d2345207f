"""One turn from the command line: its flags, its prompt, its progress and its outcome."""
