"""One module for each command of `etconform`."""
