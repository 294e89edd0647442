"""The error that ends a command."""

import click


class Refused(click.ClickException):
    """The command could not do its work. It exits with 2, because `check` and `diff` use 1 for their verdict."""

    exit_code = 2
