"""The `etconform` command. Parsed flags stay in this folder."""
