"""Qualcomm's QNN delegate, on the x86 build of its HTP library."""
