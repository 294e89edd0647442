"""Implements `purvey check`."""

import click

from purvey._cli import epilogs
from purvey._cli.sources import load_document, takes_parameters
from purvey_schema.check import check


@click.command("check", epilog=epilogs.TARGET + epilogs.FILE + epilogs.ARGS)
@click.argument("source", default=".", metavar="[TARGET or FILE]")
@takes_parameters
def command(source: str, parameters: tuple[str, ...]) -> None:
    """Check a package schema for errors.

    The schema is that of a provider (TARGET) or the one in a FILE. The default is the provider in the current folder.

    An error is something that Pulumi would reject. A warning is something that Pulumi accepts, but that is likely a
    mistake or would break a generated SDK.

    The exit status is 1 if there are errors, 2 if the schema cannot be read, and 0 otherwise.
    """
    findings = check(load_document(source, parameters))
    for finding in findings:
        click.echo(finding)
    errors = sum(finding.severity == "error" for finding in findings)
    warnings = len(findings) - errors
    click.echo(f"{errors} error{'s' * (errors != 1)}, {warnings} warning{'s' * (warnings != 1)}")
    if errors:
        raise click.exceptions.Exit(1)
