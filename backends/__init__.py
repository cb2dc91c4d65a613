"""One subpackage a backend, each with a `flows.py` and its baselines."""
