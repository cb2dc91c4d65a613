"""The XNNPACK delegate."""
