"""`python -m nird` is the `nird` command."""

from nird.cli import main

main()
