"""Arm's delegates: TOSA, VGF and Ethos-U."""
