"""`purvey check`"""

import click

from purvey._cli.sources import load_document
from purvey_schema.check import check


@click.command("check")
@click.argument("source", default=".", metavar="[TARGET or FILE]")
def command(source: str) -> None:
    """Validate a package schema.

    Errors are what Pulumi would reject, and give exit status 1. Warnings are mostly what would break a generated SDK.
    """
    findings = check(load_document(source))
    for finding in findings:
        click.echo(finding)
    errors = sum(finding.severity == "error" for finding in findings)
    warnings = len(findings) - errors
    click.echo(f"{errors} error{'s' * (errors != 1)}, {warnings} warning{'s' * (warnings != 1)}")
    if errors:
        raise click.exceptions.Exit(1)
