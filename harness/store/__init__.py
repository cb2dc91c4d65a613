"""The store of prepared programs, which `--cache` names."""
