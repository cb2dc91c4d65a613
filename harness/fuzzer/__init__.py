"""Runs new cases for a time, guided by the branches that they reach."""
