"""How the command fails."""

import contextlib
import errno
import signal
import sys
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

import click

from fastmcs._utils.messages import spelling
from fastmcs.cli.methods import as_flag


def _one_line(message: object) -> str:
    line = " ".join(part.strip() for part in str(message).splitlines())
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def _fail(message: object, status: int) -> NoReturn:
    click.echo(f"Error: {_one_line(message)}", err=True)
    sys.exit(status)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"There is no room for the output ({error.strerror}), so nothing was written."
    return str(error) or type(error).__name__


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    click.echo(f"Warning: {_one_line(message)}", err=True)


@contextlib.contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except KeyboardInterrupt:
        _fail("Interrupted.", 128 + signal.SIGINT)
    except (ValueError, TypeError, OSError, MemoryError, ImportError, NotImplementedError) as error:
        _fail(_explain(error), 1)


class Commands(click.Group):
    """Its errors and warnings are one line each, and name options as the command takes them."""

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _one_line_errors():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        # A scheduler stops a job with SIGTERM. As an exception, it lets the drafts be removed.
        before = signal.signal(signal.SIGTERM, lambda number, _: _fail("Terminated.", 128 + number))
        token = spelling.set(as_flag)
        try:
            with _one_line_errors(), warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        finally:
            signal.signal(signal.SIGTERM, before)
            spelling.reset(token)
