"""Making and editing pictures, for an agent that has an `image_model`."""
