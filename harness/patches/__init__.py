"""Every use of a private name of torch or ExecuTorch."""
