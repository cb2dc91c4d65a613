"""Tests of whole commands, on the real runtime."""
