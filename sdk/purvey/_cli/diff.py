"""`purvey diff`"""

import json

import click

from purvey._cli.sources import load_package
from purvey_schema.compare import compare
from purvey_schema.findings import pointer


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.option("--json", "as_json", is_flag=True, help="Print the changes as JSON.")
def command(old: str, new: str, as_json: bool) -> None:
    """List the changes between two schemas.

    OLD and NEW are each a schema file or a TARGET. The exit status is 1 if any change breaks a consumer.
    """
    changes = compare(load_package(old), load_package(new))
    breaking = sum(change.breaking for change in changes)
    if as_json:
        rows = [{"breaking": it.breaking, "location": pointer(it.place), "message": it.message} for it in changes]
        click.echo(json.dumps({"changes": rows}, indent=2))
    else:
        for change in changes:
            click.echo(change)
        click.echo(f"{breaking} breaking, {len(changes) - breaking} harmless" if changes else "No changes")
    if breaking:
        raise click.exceptions.Exit(1)
