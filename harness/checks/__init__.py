"""One module for each check, and the verdict."""
