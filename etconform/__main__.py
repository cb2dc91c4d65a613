"""`python -m etconform`."""

from etconform.tools.cli.app import main

main()
