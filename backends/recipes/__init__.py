"""The recipes that app developers hand to `executorch.export`."""
