"""`purvey schema`."""

import json

import click

from purvey._cli.sources import takes_parameters
from purvey._cli.target import load_provider, schema_of


@click.command()
@click.argument("target", default=".")
@takes_parameters
def command(target: str, parameters: tuple[str, ...]) -> None:
    """Print a provider's package schema as JSON.

    TARGET is a Python file, a provider's folder or module:attribute, and defaults to the current folder.
    ARGS are the arguments of `pulumi package add`, for a parameterized provider.
    """
    click.echo(json.dumps(schema_of(load_provider(target), parameters), indent=2))
