"""Other processors than this machine's own, and the tools that run programs on them."""
