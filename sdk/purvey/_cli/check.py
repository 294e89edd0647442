"""`purvey check`"""

import click

from purvey._cli.sources import load_document, takes_parameters
from purvey_schema.check import check


@click.command("check")
@click.argument("source", default=".", metavar="[TARGET or FILE]")
@takes_parameters
def command(source: str, parameters: tuple[str, ...]) -> None:
    """Validate a package schema.

    Errors are what Pulumi would reject, and give exit status 1. Warnings are mostly what would break a generated SDK.
    ARGS are the arguments of `pulumi package add`, for a parameterized provider.
    """
    findings = check(load_document(source, parameters))
    for finding in findings:
        click.echo(finding)
    errors = sum(finding.severity == "error" for finding in findings)
    warnings = len(findings) - errors
    click.echo(f"{errors} error{'s' * (errors != 1)}, {warnings} warning{'s' * (warnings != 1)}")
    if errors:
        raise click.exceptions.Exit(1)
