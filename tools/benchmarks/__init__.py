"""Measures the harness: its speed, its memory, and the sharpness of its verdict."""
