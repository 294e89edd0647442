"""Implements `purvey from-openapi`."""

from importlib import util
from pathlib import Path

import click

from purvey._cli.errors import Refused, require_tools
from purvey._cli.origin import purvey_requirement
from purvey_codegen.from_openapi.project import write_project
from purvey_codegen.from_openapi.report import report
from purvey_codegen.new import objection
from purvey_codegen.output import OutputError
from purvey_schema.findings import SchemaError


@click.command("from-openapi")
@click.argument("spec")
@click.option("--name", required=True, metavar="NAME", help="The name of the Pulumi package, such as acme.")
@click.option("--out", required=True, metavar="DIR", type=click.Path(path_type=Path), help="The folder of the project.")
@click.option("--replan", is_flag=True, help="Drop your edits to DIR/plan.yaml, but for names, IDs and secrets.")
def command(spec: str, name: str, out: Path, replan: bool) -> None:
    """Write a working provider from an OpenAPI document.

    SPEC is a JSON or YAML file that holds a Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1 document. It can also be a plan
    that this command wrote. For example:

    \b
      purvey from-openapi api.yaml --name acme --out acme

    purvey guesses which routes make up each resource, and records its guesses in the plan, DIR/plan.yaml. Correct the
    plan and run the command again. With a newer document, the plan gets what is new and keeps your edits.

    Every run rewrites the provider's generated/ folder. Your edits to the other files are kept.
    """
    require_tools("ruamel", "ruff")
    from purvey_codegen.from_openapi.planning import GUESS, PLAN, planned

    if reason := objection(name):
        raise Refused(f"{name!r} cannot name a provider: {reason}")
    existed = (out / PLAN).exists()
    try:
        found = planned(spec, out, replan=replan)
        requirement = purvey_requirement().replace("purvey", "purvey[rest]", 1)
        left = write_project(out, name, found.plan, requirement, found.files)
    except (SchemaError, OutputError) as failure:
        raise Refused(str(failure)) from None
    click.echo("\n".join(report(found.plan)))
    if merged := found.merged:
        _list("Changes to the plan:", merged.changes)
        _list(f"Conflicts, in which the plan was kept ({out / GUESS} has the new guess):", merged.conflicts)
    for file in left:
        click.echo(f"{file} has your edits, and its resource is no longer in the plan; move or delete it.")
    if existed:
        click.echo(f"Wrote {out} from {out / PLAN}.")
    else:
        click.echo(f"Wrote {out}. Correct the guesses in {out / PLAN}, and run this command again.")
    if not util.find_spec("httpx"):
        click.echo("The provider needs httpx: install purvey with its `rest` extra.")


def _list(heading: str, lines: list[str]) -> None:
    if lines:
        click.echo("\n  ".join([heading, *lines]))
