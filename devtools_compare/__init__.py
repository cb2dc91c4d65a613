"""Finds the operator at which a model goes wrong. docs/compare.md is the manual."""
