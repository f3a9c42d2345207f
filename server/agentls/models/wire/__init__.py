"""What providers really send and take, where that differs from what their SDKs expect."""
