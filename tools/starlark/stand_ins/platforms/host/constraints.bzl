"""None are needed."""

HOST_CONSTRAINTS = []
