"""`etconform profile`: where a program's time, memory and bytes go."""
