"""Implements `purvey from-schema`."""

from pathlib import Path

import click

from purvey._cli.errors import Refused, require_tools
from purvey._cli.sources import load_package
from purvey_codegen.from_schema import generate
from purvey_codegen.output import OutputError, write_files


@click.command("from-schema")
@click.argument("file")
@click.option("--out", required=True, metavar="DIR", type=click.Path(path_type=Path), help="The folder to write to.")
@click.option("--force", is_flag=True, help="Overwrite existing files, even the handlers that you have filled in.")
def command(file: str, out: Path, force: bool) -> None:
    """Write a provider's classes from a package schema.

    FILE is a Pulumi package schema, in JSON or YAML. The provider that is written has the same schema, and you fill in
    its handlers. For example:

    \b
      purvey from-schema schema.json --out acme

    A part of the schema that purvey cannot declare in the same way is listed as a loss. Losses do not make the command
    fail.
    """
    require_tools("ruff")
    generated = generate(load_package(file))
    try:
        write_files(out, generated.files, force=force)
    except OutputError as failure:
        raise Refused(str(failure)) from None
    for loss in generated.losses:
        click.echo(f"loss: {loss}")
    count = len(generated.losses)
    click.echo(f"Wrote {len(generated.files)} files to {out}, with {count} {'loss' if count == 1 else 'losses'}")
