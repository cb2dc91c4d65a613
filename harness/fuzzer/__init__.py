"""Runs fresh cases for a time."""
