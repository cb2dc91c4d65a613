"""Cases as data. Each subpackage is a suite."""
