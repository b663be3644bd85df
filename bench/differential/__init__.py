"""Holds census's model of a host against the real host, on generated set-ups."""
