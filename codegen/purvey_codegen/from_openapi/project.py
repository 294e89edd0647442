"""Writes the project for a plan. A later run leaves the files that the author may have edited alone."""

import ast
from contextlib import suppress
from pathlib import Path

from purvey_codegen.formatting import LINE_LENGTH, formatted
from purvey_codegen.from_openapi.plan import Plan
from purvey_codegen.from_openapi.source import GENERATED, generated_files, own_files, stub
from purvey_codegen.new import package_name, render_project
from purvey_codegen.output import OutputError, write_files

_README = """\
# {name}

A Pulumi provider, made from an OpenAPI document by `purvey from-openapi`.

| Task | Steps |
|---|---|
| Correct a key, a field or a name | Edit `plan.yaml`, and run `purvey from-openapi plan.yaml --name {name} --out .` |
| Take a newer document | Run `purvey from-openapi DOCUMENT --name {name} --out .` |
| Override a handler | Edit the resource's file in `{package}/` |
| Change the HTTP client or the version | Edit `{package}/__init__.py` |
| Check the schema | `purvey check .` |
| Build the plugin | `purvey build` |

Every run of `purvey from-openapi` rewrites `{package}/generated/`, so do not edit the files in that folder.
Your edits to the other files are kept. Commit `guess.yaml` too, since it shows which parts of the plan are yours.
"""


def write_project(folder: Path, name: str, plan: Plan, requirement: str, plan_files: dict[str, str]) -> list[Path]:
    """Writes the project with `plan_files`, and deletes the files of resources that have left the plan.

    A file that the author has edited is not deleted. The paths of those files are returned. Raises `OutputError`.
    """
    package = package_name(name)
    if (folder / "__main__.py").exists() and not (folder / package).is_dir():
        raise OutputError(f"{folder} holds another project than {name}; give that project's --name, or another --out")
    usual = render_project(name, requirement)
    own = {path: usual[path] for path in ("__main__.py", "PulumiPlugin.yaml", "pyproject.toml", ".gitignore")}
    own |= {"README.md": _README.format(name=name, package=package), "ruff.toml": f"line-length = {LINE_LENGTH}\n"}
    own |= {f"{package}/{path}": text for path, text in own_files(name, plan).items()}
    files = {path: text for path, text in own.items() if not (folder / path).exists()}
    files |= {f"{package}/{path}": text for path, text in generated_files(name, plan, package).items()}
    write_files(folder, files | plan_files, force=True)

    left = []
    for old in sorted((folder / package / "generated").glob("*.py")):
        text = old.read_text("utf-8", "replace")
        if old.relative_to(folder).as_posix() not in files and GENERATED in text:
            old.unlink()
            if (theirs := folder / package / old.name).exists() and (written := _stub_for(text)):
                if theirs.read_text("utf-8", "replace") == written:
                    theirs.unlink()
                else:
                    left.append(theirs)
    return left


def _stub_for(generated: str) -> str | None:
    """The author's file as it was first written, given the generated file of its resource."""
    with suppress(SyntaxError):
        match ast.parse(generated).body[-1]:
            case ast.ClassDef(name=name) as base if name.endswith("Base"):
                return formatted({name: stub(name.removesuffix("Base"), ast.get_docstring(base) or "")})[name]
    return None
