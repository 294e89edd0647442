"""`purvey diff`"""

import json

import click

from purvey._cli.sources import is_file, load_package, takes_parameters
from purvey_schema.compare import compare
from purvey_schema.findings import pointer


@click.command("diff")
@click.argument("old")
@click.argument("new")
@takes_parameters
@click.option("--json", "as_json", is_flag=True, help="Print the changes as JSON.")
def command(old: str, new: str, as_json: bool, parameters: tuple[str, ...]) -> None:
    """List the changes between two schemas.

    OLD and NEW are each a schema file or a TARGET. The exit status is 1 if any change breaks a consumer.
    ARGS are the arguments of `pulumi package add`, for a parameterized provider. They go to each TARGET.
    """
    # With two files the arguments are a mistake, which loading the second reports.
    before = load_package(old, () if is_file(old) else parameters)
    changes = compare(before, load_package(new, () if is_file(new) and not is_file(old) else parameters))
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
