"""Finds out why a case fails, by experiment."""
