"""Defines the error that ends a command."""

from importlib import util

import click


class Refused(click.ClickException):
    """The command could not do its work. The exit status is 2, since `check` and `diff` report findings with 1."""

    exit_code = 2


def require_tools(*modules: str, alternative: str = "") -> None:
    """Refuses the command unless these modules of the extra `build` are installed."""
    if missing := [name for name in modules if not util.find_spec(name)]:
        raise Refused(
            f"this command needs {', '.join(missing)}, from purvey's extra `build`; install purvey again as "
            f"purvey[build]{alternative}"
        )
