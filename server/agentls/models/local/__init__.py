"""The embedded model: its download, and llama.cpp in a child process."""
