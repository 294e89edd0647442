"""Reports which operations became resources or functions, and which were skipped."""

import textwrap
from collections.abc import Iterator, Sequence

from purvey_codegen.from_openapi.plan import Plan
from purvey_codegen.from_schema.names import camel
from purvey_schema.findings import printable

_EXAMPLES = 3
_REASONS = 12


def report(plan: Plan) -> Iterator[str]:
    yield f"Resources: {len(plan.resources)}"
    width = max(map(len, plan.resources), default=0)
    for name, resource in plan.resources.items():
        yield printable(f"  {name:{width}}  {resource.create}")
        for guess in resource.guesses:
            yield f"  {'':{width}}    check: {textwrap.shorten(printable(guess), 100, placeholder=' ...')}"
    yield f"Functions: {len(plan.functions)}"
    if plan.functions:
        yield f"  {_some([camel(name) for name in plan.functions])}"
    yield f"Skipped: {sum(map(len, plan.skipped.values()))}"
    for reason, operations in list(plan.skipped.items())[:_REASONS]:
        yield printable(f"  {len(operations)}, because {reason}: {_some(operations)}")
    if len(plan.skipped) > _REASONS:
        yield f"  and for {len(plan.skipped) - _REASONS} more reasons, which the plan lists"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_EXAMPLES]) + (f" and {len(names) - _EXAMPLES} more" if names[_EXAMPLES:] else "")
