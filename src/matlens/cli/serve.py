"""``matlens app``."""

import sys
from contextlib import suppress
from importlib.util import find_spec

from matlens.cli.flags import Flags
from matlens.cli.terminal import say
from matlens.errors import MatlensError


def app(
    table: str | None = None,
    /,
    *,
    port: int = 0,
    no_browser: bool = False,
) -> None:
    """Open a page on this machine, where the whole job is done by clicking.

    Parameters
    ----------
    table
        A table to start with.
    port
        The port to listen on; 0 takes any free one.
    no_browser
        Only print the address.
    """
    if find_spec("nicegui") is None:
        raise MatlensError(
            "The page needs the extra `app`. Install it with: pip install 'matlens[app]' "
            "(in a clone: pip install '.[app]')"
        )
    from matlens.app.server import serve

    def announce(url: str) -> None:
        say("Open this address, and keep it to yourself. Ctrl-C ends the page.")
        # Wrapped to the terminal's width, it could not be clicked.
        sys.stdout.write(f"{url}\n")
        sys.stdout.flush()

    with suppress(KeyboardInterrupt):
        serve(table, port, not no_browser, Flags().command, announce)
