"""Confining commands on macOS, with Seatbelt."""
