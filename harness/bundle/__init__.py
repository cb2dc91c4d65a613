"""Prepared programs on disk, for `replay`."""
