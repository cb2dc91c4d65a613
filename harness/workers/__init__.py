"""Processes that may crash, and the pool that runs them. It knows nothing of what a job is."""
