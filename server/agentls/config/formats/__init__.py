"""The kinds of file that configuration is read from."""
