"""``python -m matlens``."""

from matlens.cli.main import main

main()
