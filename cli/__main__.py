"""`python -m rnagc.cli`."""

from rnagc.cli.main import main

main()
