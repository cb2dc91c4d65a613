"""ExecuTorch's own kernels, with no delegate."""
