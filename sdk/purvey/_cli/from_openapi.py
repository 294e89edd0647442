"""`purvey from-openapi`"""

from importlib import util
from pathlib import Path

import click

from purvey._cli.errors import Refused
from purvey._cli.origin import purvey_requirement
from purvey_codegen.from_openapi.project import PLAN, write_project
from purvey_codegen.from_openapi.reader import read_plan
from purvey_codegen.from_openapi.report import report
from purvey_codegen.new import objection
from purvey_codegen.output import OutputError
from purvey_schema.findings import SchemaError


@click.command("from-openapi")
@click.argument("spec")
@click.option("--name", required=True, help="The Pulumi package's name.")
@click.option("--out", required=True, metavar="DIR", type=click.Path(path_type=Path), help="Where the project goes.")
@click.option("--replan", is_flag=True, help="Make DIR/plan.yaml anew from SPEC, losing the edits in it.")
def command(spec: str, name: str, out: Path, replan: bool) -> None:
    """Write a working provider for the API that the OpenAPI document SPEC describes.

    Its guesses are in DIR/plan.yaml. Correct them there and run the command again: it then follows that plan, and
    keeps the handlers that you have overridden.
    """
    if reason := objection(name):
        raise Refused(f"{name!r} cannot name a provider: {reason}")
    kept = (out / PLAN).exists() and not replan
    try:
        plan = read_plan(str(out / PLAN) if kept else spec)
        requirement = purvey_requirement().replace("purvey", "purvey[rest]", 1)
        left = write_project(out, name, plan, requirement, new_plan=not kept)
    except (SchemaError, OutputError) as failure:
        raise Refused(str(failure)) from None
    click.echo("\n".join(report(plan)))
    for file in left:
        click.echo(f"{file} has your edits, and its resource is no longer in the plan; move or delete it.")
    if kept:
        click.echo(f"Wrote {out} from {out / PLAN}. To make that plan anew from a document, pass --replan.")
    else:
        click.echo(f"Wrote {out}. Correct the guesses in {out / PLAN}, and run this command again.")
    if not util.find_spec("httpx"):
        click.echo("The provider needs httpx: install purvey with its `rest` extra.")
