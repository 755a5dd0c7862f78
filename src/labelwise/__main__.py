"""`python -m labelwise` is the `labelwise` command."""

from labelwise.cli.app import main

main()
