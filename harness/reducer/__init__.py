"""Shrinks a failing case to a file that fits a bug report."""
