"""The LSP front end: convert, make one call into the daemon, convert back."""
