"""Patches inside torch and ExecuTorch that save time and change no program."""
