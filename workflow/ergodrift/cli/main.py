"""Gathers the commands, and turns errors into messages and exit statuses."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from ergodrift import __version__
from ergodrift.cli import cache, fit, questions, study
from ergodrift.errors import ComputationError, InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(fit.fit)
app.command()(questions.ask)
app.command()(study.init)
app.command(context_settings={"allow_extra_args": True})(study.run)
app.command()(study.plan)
app.command()(cache.explain)
app.add_typer(cache.app, name="cache")


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Learn an SDE from a time series, and know how far its long-run statistics can be trusted."""
    if version:
        typer.echo(f"ergodrift {__version__}")
        raise typer.Exit


def main() -> None:
    # The libraries make a million objects that live to the end. Searching them for cycles again and again,
    # and once more on exit, would take a quarter of a short command's time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="ergodrift")
    except (InputError, ComputationError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        print(f"Error: {error.filename or 'a file'}: {error.strerror or error}.", file=sys.stderr)
        sys.exit(1)
