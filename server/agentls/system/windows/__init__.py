"""Windows. Each name does what its namesake in `posix` does."""
