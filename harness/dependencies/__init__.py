"""What a program or a result rests on, and whether that has changed."""
