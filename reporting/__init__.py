"""Renders results. Nothing here imports torch."""
