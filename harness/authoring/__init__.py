"""What a suite, or a user's case file, is written with."""
