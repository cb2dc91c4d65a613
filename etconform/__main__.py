"""`python -m etconform`."""

from etconform.tools.cli import main

main()
