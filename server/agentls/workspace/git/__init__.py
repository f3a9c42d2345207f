"""Git for confined commands: they work on a shadow of `.git`, and the result is carried over."""
