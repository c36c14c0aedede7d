"""`python -m expectancy`."""

from expectancy.cli import main

main()
