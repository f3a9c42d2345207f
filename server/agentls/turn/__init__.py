"""One turn of one conversation: the loop, its requests and its calls."""
