"""Cortex-M backend."""
