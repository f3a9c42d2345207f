"""Carries messages over stdio, the local socket and WebSocket."""
