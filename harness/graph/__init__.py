"""One view of a graph: its nodes, their names, what a layer is, where to cut, and source lines."""
