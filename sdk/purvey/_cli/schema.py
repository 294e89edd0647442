"""`purvey schema`."""

import json

import click

from purvey._cli.target import load_provider, schema_of


@click.command()
@click.argument("target", default=".")
def command(target: str) -> None:
    """Print a provider's package schema as JSON.

    TARGET is a Python file, a provider's folder or module:attribute, and defaults to the current folder.
    """
    click.echo(json.dumps(schema_of(load_provider(target)), indent=2))
