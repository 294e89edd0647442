"""`purvey from-schema`"""

from pathlib import Path

import click

from purvey._cli.errors import Refused
from purvey._cli.sources import load_package
from purvey_codegen.from_schema import generate
from purvey_codegen.output import OutputError, write_files


@click.command("from-schema")
@click.argument("file")
@click.option("--out", required=True, metavar="DIR", type=click.Path(path_type=Path), help="Where to write the source.")
@click.option("--force", is_flag=True, help="Overwrite files that are already there, handlers included.")
def command(file: str, out: Path, force: bool) -> None:
    """Write a typed provider that has the schema in FILE.

    Its handlers are left to fill in. Whatever it cannot declare as FILE does is listed, and the exit status is still 0.
    """
    generated = generate(load_package(file))
    try:
        write_files(out, generated.files, force=force)
    except OutputError as failure:
        raise Refused(str(failure)) from None
    for loss in generated.losses:
        click.echo(f"loss: {loss}")
    count = len(generated.losses)
    click.echo(f"Wrote {len(generated.files)} files to {out}, with {count} {'loss' if count == 1 else 'losses'}")
