"""Implements `purvey docs`."""

from pathlib import Path

import click

from purvey._cli import epilogs
from purvey._cli.errors import Refused
from purvey._cli.sources import load_package, takes_parameters
from purvey_codegen.docs import render_docs
from purvey_codegen.docs.registry import registry_pages
from purvey_codegen.output import OutputError, write_files
from purvey_schema.index import Index


@click.command("docs", epilog=epilogs.TARGET + epilogs.FILE + epilogs.ARGS)
@click.argument("source", default=".", metavar="[TARGET or FILE]")
@takes_parameters
@click.option("--out", required=True, metavar="DIR", type=click.Path(path_type=Path), help="The folder to write to.")
@click.option("--force", is_flag=True, help="Overwrite files that are already there.")
def command(source: str, out: Path, force: bool, parameters: tuple[str, ...]) -> None:
    """Write a package's reference pages in Markdown.

    The pages describe a provider (TARGET) or the schema in a FILE. The default is the provider in the current folder.
    Each resource, function and type gets a page, and DIR/README.md links to them. DIR also gets the two pages that
    Pulumi's registry asks for, _index.md and installation-configuration.md.
    """
    package = load_package(source, parameters)
    pages = render_docs(package) | registry_pages(Index(package))
    try:
        write_files(out, pages, force=force)
    except OutputError as failure:
        raise Refused(str(failure)) from None
    click.echo(f"Wrote {len(pages)} pages to {out}")
