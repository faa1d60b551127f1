"""`python -m whoknows`."""

from whoknows.cli.main import main

main()
