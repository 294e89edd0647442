"""`OpenApi`, which makes a package from an OpenAPI document when a user runs `pulumi package add`.

The reader and the generator are imported at first use, since a provider that only has a `RestResource` needs neither.
"""

import argparse
import json
from typing import Any, NoReturn

from purvey._api.model import Model
from purvey._errors import ProviderError
from purvey._provider import Parameterized, Provider


class Source(Model):
    name: str
    plan: str
    """The plan as JSON, without its notes to the author."""


class _Arguments(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ProviderError(f"{message}; give an OpenAPI document or a plan, and --name NAME")


class OpenApi(Parameterized[Source]):
    """Makes a parameterized plugin that serves any API which has an OpenAPI document.

    ```python
    provider.parameterized(OpenApi)
    ```

    A user then runs `pulumi package add PLUGIN -- SPEC --name NAME`. `SPEC` is an OpenAPI document or a plan, and
    `NAME` is the name of the new package. The package is the same one that `purvey from-openapi` would write as a
    project.
    """

    def load(self, args: list[str]) -> Source:
        """Reads the OpenAPI document or the plan that the arguments `SPEC --name NAME` give."""
        from purvey_codegen.from_openapi.reader import read_plan
        from purvey_codegen.new import objection
        from purvey_schema.findings import SchemaError

        parser = _Arguments(add_help=False)
        parser.add_argument("SPEC")
        parser.add_argument("--name", required=True)
        given = parser.parse_args(args)
        if reason := objection(given.name):
            raise ProviderError(f"{given.name!r} cannot name a package: {reason}")
        try:
            plan = read_plan(given.SPEC)
        except SchemaError as failure:
            raise ProviderError(str(failure)) from None
        notes: Any = {"skipped": True, "resources": {"__all__": {"guesses", "needs_headers"}}}
        return Source(name=given.name, plan=plan.model_dump_json(exclude_defaults=True, exclude=notes))

    def build(self, source: Source) -> Provider:
        """Returns the provider that `purvey from-openapi` would write for the same plan."""
        from purvey_codegen.from_openapi.memory import import_package
        from purvey_codegen.from_openapi.plan import parse_plan

        package: Provider = import_package(source.name, parse_plan(json.loads(source.plan))).provider
        return package
