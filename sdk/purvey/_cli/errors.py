"""Defines the error that ends a command."""

import click


class Refused(click.ClickException):
    """The command could not do its work. The exit status is 2, since `check` and `diff` report findings with 1."""

    exit_code = 2
