"""Implements `purvey schema`."""

import json

import click

from purvey._cli import epilogs
from purvey._cli.sources import takes_parameters
from purvey._cli.target import load_provider, schema_of


@click.command("schema", epilog=epilogs.TARGET + epilogs.ARGS)
@click.argument("target", default=".")
@click.option("--version", metavar="VERSION", help="The package's version, in place of the one given to Provider.")
@takes_parameters
def command(target: str, version: str | None, parameters: tuple[str, ...]) -> None:
    """Print a provider's package schema as JSON.

    TARGET defaults to the current folder. For example:

    \b
      purvey schema > schema.json
      purvey schema . -- shop orders > shop.json
    """
    click.echo(json.dumps(schema_of(load_provider(target, version), parameters), indent=2))
