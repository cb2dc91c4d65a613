"""MLX delegate."""
