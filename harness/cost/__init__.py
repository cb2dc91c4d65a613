"""Where a program's arithmetic, memory and bytes go."""
