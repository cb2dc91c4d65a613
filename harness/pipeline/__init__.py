"""The one path from a case to a result: `prepare`, then `execute`."""
