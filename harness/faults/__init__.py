"""Known faults as data, and how nodes are kept out of a delegate."""
