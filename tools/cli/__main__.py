"""`python -m etconform.tools.cli`."""

from etconform.tools.cli.app import main

main()
