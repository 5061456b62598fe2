"""Starting the page's server, on the loopback address alone."""

import html
import os
import signal
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path

from matlens.app.guard import HOST, Guard
from matlens.app.workspace import STATE, Command, Workspace, inside
from matlens.errors import MatlensError
from matlens.spelling import current_spelling, option

_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="none" stroke="#0072b2" '
    'stroke-width="2.4"><circle cx="6.5" cy="6.5" r="4.8"/><path d="M10 10l5 5"/></svg>'
)
# A browser slows the timers of a tab that is out of sight.
_RECONNECT_SECONDS = 60


def serve(
    table: str | None, port: int, browser: bool, command: Command, announce: Callable[[str], None]
) -> None:
    """Serve the page for the current folder until interrupted.

    ``command`` spells the line that repeats a result, and ``announce`` is told the address.
    """
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise MatlensError(
            f"Port {port} cannot be used ({error}). Leave out {option('port')} to take a free one."
        ) from None
    state = inside(STATE).absolute()
    # Large uploads and workbooks pass through temporary files, here and in the workers.
    os.environ["NICEGUI_STORAGE_PATH"] = os.environ["TMPDIR"] = tempfile.tempdir = str(state)
    # NiceGUI reads its setting as it is imported.
    import uvicorn
    from fastapi import FastAPI
    from nicegui import app, ui

    from matlens.app.routes import add_routes
    from matlens.app.widgets import address

    workspace = Workspace(app.storage.general, table, current_spelling(), command)
    state.mkdir(mode=0o700, exist_ok=True)
    site = FastAPI(openapi_url=None)
    guard = Guard(site, listener.getsockname()[1])
    add_routes(workspace)
    ui.run_with(
        site,
        title="matlens",
        favicon=_ICON,
        language="en-US",
        tailwind=False,
        binding_refresh_interval=None,
        reconnect_timeout=_RECONNECT_SECONDS,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    first = address("/table", name=table) + "&" if table else "/?"
    url = f"{guard.origin}{first}secret={guard.secret}"
    announce(url)
    if browser:
        _open_browser(url, app.on_shutdown)
    config = uvicorn.Config(
        guard, log_level="warning", ws="wsproto", proxy_headers=False, timeout_graceful_shutdown=2
    )
    # uvicorn raises the signal again once it has stopped, which would skip Python's own tidying.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    uvicorn.Server(config).run([listener])


def _open_browser(url: str, on_shutdown: Callable[[Callable[[], None]], None]) -> None:
    """By way of a private file, as other users can read a browser's command line."""
    descriptor, name = tempfile.mkstemp(".html", "open-")
    with os.fdopen(descriptor, "w") as file:
        file.write(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
    on_shutdown(lambda: Path(name).unlink(missing_ok=True))
    threading.Thread(target=webbrowser.open, args=[Path(name).as_uri()], daemon=True).start()
