"""Implements `purvey diff`."""

import json

import click

from purvey._cli import epilogs
from purvey._cli.errors import Refused
from purvey._cli.sources import is_file, load_package, takes_parameters
from purvey_schema.compare import compare, not_compared
from purvey_schema.findings import SchemaError, pointer


@click.command("diff", epilog=epilogs.TARGET + epilogs.FILE + epilogs.ARGS)
@click.argument("old")
@click.argument("new")
@takes_parameters
@click.option("--json", "as_json", is_flag=True, help="Print the changes as JSON.")
def command(old: str, new: str, as_json: bool, parameters: tuple[str, ...]) -> None:
    """List the changes between two schemas.

    OLD and NEW are each a schema file or a provider (TARGET). ARGS go to each side that is a provider. For example,
    this compares a saved schema with the provider in the current folder:

    \b
      purvey diff schema.json .

    Each change is listed as breaking or harmless. A change is breaking if an existing program would stop working, send
    other inputs, or get a value that it does not expect, or if its stack would no longer open. A schema does not show
    a component's children, so test those with `purvey.testing.check_upgrade`.

    The exit status is 1 if any change is breaking, 2 if a schema cannot be read, and 0 otherwise.
    """
    # ARGS are a mistake when both sides are files. They are then passed to the second file, which reports the mistake.
    before = load_package(old, () if is_file(old) else parameters)
    after = load_package(new, () if is_file(new) and not is_file(old) else parameters)
    try:
        changes, unseen = compare(before, after), not_compared(before, after)
    except SchemaError as failure:
        raise Refused(str(failure)) from None
    breaking = sum(change.breaking for change in changes)
    if as_json:
        rows = [{"breaking": it.breaking, "location": pointer(it.place), "message": it.message} for it in changes]
        click.echo(json.dumps({"changes": rows} | ({"notCompared": unseen} if unseen else {}), indent=2))
    else:
        for change in changes:
            click.echo(change)
        if unseen:
            lacking = new if "purvey" in before.language else old
            click.echo(f"not compared, since {lacking} has no language.purvey entry: {', '.join(unseen)}")
        click.echo(f"{breaking} breaking, {len(changes) - breaking} harmless" if changes else "No changes")
    if breaking:
        raise click.exceptions.Exit(1)
