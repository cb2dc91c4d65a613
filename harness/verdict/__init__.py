"""Decides whether an output is right. docs/verdict.md gives the reasoning."""
