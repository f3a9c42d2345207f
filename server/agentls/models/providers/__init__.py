"""One module for each SDK, imported only when a model needs it."""
