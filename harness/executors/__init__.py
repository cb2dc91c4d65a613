"""The ways to run a program, beside ExecuTorch's Python runtime."""
