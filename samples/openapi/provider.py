"""A plugin that becomes the provider of any API, given its OpenAPI document."""

import argparse
import json
from typing import NoReturn

# The generated package imports this, and a build has to see that it is needed.
import purvey.rest  # noqa: F401
from purvey import Model, Parameterized, Provider, ProviderError
from purvey_codegen.from_openapi.memory import import_package
from purvey_codegen.from_openapi.plan import parse_plan
from purvey_codegen.from_openapi.reader import read_plan
from purvey_codegen.new import objection
from purvey_schema.findings import SchemaError

provider = Provider("openapi", version="0.1.0", description="Manages any REST API that has an OpenAPI document.")


class Source(Model):
    name: str
    plan: str
    """The plan as JSON, without its notes to the author."""


class Arguments(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ProviderError(f"{message}; give an OpenAPI document or a plan, and --name NAME")


@provider.parameterized
class OpenApi(Parameterized[Source]):
    def load(self, args: list[str]) -> Source:
        parser = Arguments(add_help=False)
        parser.add_argument("SPEC")
        parser.add_argument("--name", required=True)
        given = parser.parse_args(args)
        if reason := objection(given.name):
            raise ProviderError(f"{given.name!r} cannot name a package: {reason}")
        try:
            plan = read_plan(given.SPEC)
        except SchemaError as failure:
            raise ProviderError(str(failure)) from None
        notes = {"skipped": True, "resources": {"__all__": {"guesses"}}}
        return Source(name=given.name, plan=plan.model_dump_json(exclude_defaults=True, exclude=notes))

    def build(self, source: Source) -> Provider:
        package: Provider = import_package(source.name, parse_plan(json.loads(source.plan))).provider
        return package


if __name__ == "__main__":
    provider.main()
