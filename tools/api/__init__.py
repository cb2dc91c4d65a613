"""The Python API, and what stands behind the pytest plugin."""
