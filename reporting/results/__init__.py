"""Writing, reading and merging results files."""
