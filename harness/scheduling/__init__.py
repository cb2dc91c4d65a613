"""Gives cases to workers: alone, in batches or in packs."""
