"""The Core ML delegate."""
