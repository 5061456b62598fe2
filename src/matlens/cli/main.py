"""The ``matlens`` command. Each command imports what it needs when it runs, to start at once."""

import gc
import io
import os
import sys
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from matlens import __version__
from matlens.cli.datasets import datasets
from matlens.cli.explain import explain
from matlens.cli.featurize import featurize
from matlens.cli.fit import fit
from matlens.cli.flags import Flags
from matlens.cli.predict import predict
from matlens.cli.reproduce import reproduce
from matlens.cli.screen import screen
from matlens.cli.serve import app as serve
from matlens.cli.suggest import suggest
from matlens.errors import MatlensError
from matlens.spelling import spelled_by

MISTAKE, FAILURE, INTERRUPTED = 2, 1, 130

app = App(
    name="matlens",
    help="Readable, validated models of material properties. Start with: matlens fit example",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: list[Any] = [
    fit,
    predict,
    explain,
    screen,
    suggest,
    serve,
    featurize,
    datasets,
    reproduce,
]
for order, command in enumerate(_COMMANDS):
    app.command(command, sort_key=order)


def run(arguments: list[str]) -> int:
    """Run a command and give its exit status. A user's mistake shows no traceback."""
    try:
        with spelled_by(Flags()):
            app(arguments, exit_on_error=False, print_error=False)
    except (MatlensError, CycloptsError) as error:
        return _fail(f"Error: {error}", MISTAKE)
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        mistaken = isinstance(error, _PATH_ERRORS)
        remedy = "Check the path." if mistaken else "Mend that, and the same command resumes."
        message = f"Error: {place}{error.strerror or error}. {remedy}"
        return _fail(message, MISTAKE if mistaken else FAILURE)
    except KeyboardInterrupt:
        return _fail("Interrupted. A fit resumes when you repeat its command.", INTERRUPTED)
    return 0


_PATH_ERRORS = (
    FileNotFoundError,
    FileExistsError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)


def _fail(message: str, status: int) -> int:
    sys.stderr.write(message + "\n")
    return status


def main() -> None:
    """The entry point."""
    # matlens makes its own threads; idle pools in these libraries would only slow the start.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected on Windows, it has a code page that lacks the ⁺ of Eu²⁺.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make a million lasting objects, which the collector would walk again and again.
    gc.set_threshold(50_000, 20, 100)
    status = run(sys.argv[1:])
    gc.freeze()
    if status == INTERRUPTED:
        # Otherwise Python would wait for the fits that other threads are in the middle of.
        os._exit(status)
    sys.exit(status)
