"""Groups unexplained failures by cause, and drafts a report of each."""
