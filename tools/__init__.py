"""The `etconform` command, and what builds and measures it."""
