"""Decides which plan a run of `purvey from-openapi` follows, and what it writes to the plan's files."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError

from purvey_codegen.from_openapi.merging import Merged, merge
from purvey_codegen.from_openapi.plan import Plan, parse_plan, plan_text, yaml_text
from purvey_codegen.from_openapi.reader import read_plan, read_spec
from purvey_schema.findings import SchemaError
from purvey_schema.load_yaml import parse_yaml

PLAN = "plan.yaml"
GUESS = "guess.yaml"
_ABOUT_THE_GUESS = f"What purvey last guessed, which shows it your edits to {PLAN}. Keep this file, and do not edit it."


@dataclass
class Planned:
    plan: Plan
    files: dict[str, str] = field(default_factory=dict)
    merged: Merged | None = None


def planned(spec: str, folder: Path, *, replan: bool) -> Planned:
    """The plan for the project in `folder`, given a document or a plan. Raises `SchemaError`."""
    new, guessed = read_spec(spec)
    file = folder / PLAN
    if not file.exists():
        return Planned(new, {PLAN: plan_text(new)} | ({GUESS: plan_text(new, _ABOUT_THE_GUESS)} if guessed else {}))
    if file.samefile(spec):
        return Planned(new)
    plan = read_plan(str(file))
    if not (guessed or replan):
        return Planned(plan)
    earlier = plan if replan else read_plan(str(folder / GUESS)) if (folder / GUESS).exists() else None
    try:
        merged = merge(earlier, plan, new)
    except SchemaError as failure:
        raise SchemaError(f"{file} cannot take the changes of {spec}, so nothing was written: {failure}") from None
    files = {GUESS: plan_text(merged.guess, _ABOUT_THE_GUESS)} if guessed else {}
    if merged.after != merged.before:
        files[PLAN] = _edited(file, merged)
    return Planned(merged.plan, files, merged)


def _edited(file: Path, merged: Merged) -> str:
    """The plan's text with the changes of a merge, and with the author's comments and order."""
    yaml, text = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 10_000
    try:
        # With CRLF, ruamel.yaml would keep the CR on comment lines alone.
        tree = yaml.load((saved := file.read_bytes()).replace(b"\r\n", b"\n"))
        _apply(tree, merged.before, merged.after, yaml)
        yaml.dump(tree, text)
        if parse_plan(parse_yaml(text.getvalue().encode(), yaml_1_2=True)) == merged.plan:
            return text.getvalue().replace("\n", "\r\n" if b"\r\n" in saved else "\n")
    except (YAMLError, LookupError, SchemaError):
        pass
    raise SchemaError(
        f"{file}: the document changes a part that the plan shares through an anchor or a `<<`, so nothing was "
        "written; write that part out in each place"
    )


def _apply(tree: CommentedMap, before: dict[str, Any], after: dict[str, Any], yaml: YAML) -> None:
    for key in before.keys() - after.keys():
        tree.pop(key)
    for key, value in after.items():
        if isinstance(value, dict) and isinstance(old := before.get(key), dict) and old:
            _apply(tree[key], old, value, yaml)
        elif key not in before or value != before[key]:
            written = yaml.load(yaml_text({key: value}))[key]
            # A new setting of a resource goes before its fields, where a reader looks for it.
            if key not in tree and "type" not in tree.get("fields", {"type": None}):
                tree.insert(list(tree).index("fields"), key, written)
            else:
                tree[key] = written
