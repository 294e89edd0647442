"""Implements `purvey schema`."""

import json

import click

from purvey._cli import epilogs
from purvey._cli.sources import takes_parameters
from purvey._cli.target import load_provider, schema_of


@click.command("schema", epilog=epilogs.TARGET + epilogs.ARGS)
@click.argument("target", default=".")
@takes_parameters
def command(target: str, parameters: tuple[str, ...]) -> None:
    """Print a provider's package schema as JSON.

    TARGET defaults to the current folder. For example:

    \b
      purvey schema > schema.json
      purvey schema . -- shop orders > shop.json
    """
    click.echo(json.dumps(schema_of(load_provider(target), parameters), indent=2))
