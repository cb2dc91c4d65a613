"""Cuts a deep network into segments, each of which can be held to the budget of a small case."""
