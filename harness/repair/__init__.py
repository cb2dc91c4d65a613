"""Finds what to keep out of a delegate, or in float, so that a model is right."""
