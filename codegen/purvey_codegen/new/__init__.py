"""Renders the files of a new provider project from the templates."""

import json
import keyword
import re
from importlib import resources

VERSION = "0.1.0"

_MAX_NAME = 64
_FILES = {
    "@MODULE@/__init__.py": "provider.py",
    "__main__.py": "main.py",
    "tests/test_provider.py": "test_provider.py",
    "tests/stacks/save.py": "save.py",
    "tests/stacks/@VERSION@.json": "stack.json",
    "example/Pulumi.yaml": "Pulumi.yaml",
    "PulumiPlugin.yaml": "PulumiPlugin.yaml",
    "pyproject.toml": "pyproject.toml",
    "requirements.txt": "requirements.txt",
    "README.md": "README.md",
    ".gitignore": "gitignore",
    ".github/workflows/release.yml": "release.yml",
}


def objection(name: str) -> str | None:
    """The reason why a new provider cannot be called `name`, or None if it can."""
    if not re.fullmatch(r"[A-Za-z][-A-Za-z0-9_]*", name):
        return "Pulumi needs an ASCII letter first, and then only letters, digits, '-' and '_'"
    if len(name) == 1:
        return "Pulumi ignores an installed plugin whose name has one letter"
    if name[-1] in "-_":
        return "Pulumi ignores an installed plugin whose name ends in '-' or '_'"
    if len(name) > _MAX_NAME:
        return f"it goes into file and project names, so keep it to {_MAX_NAME} characters"
    if name.lower() in ("pulumi", "input"):
        return "Pulumi reserves that name"
    if keyword.iskeyword(name):
        return f"it is a Python keyword, so no program could `import pulumi_{name} as {name}`"
    return None


def package_name(name: str) -> str:
    """The Python package that holds the provider called `name`."""
    return f"{name.lower().replace('-', '_')}_provider"


def render_project(name: str, requirement: str) -> dict[str, str]:
    """The text of each file, by its relative path. `requirement` says where the project gets purvey."""
    values = {
        "NAME": name,
        "MODULE": package_name(name),
        "VERSION": VERSION,
        "REQUIREMENT": json.dumps(requirement, ensure_ascii=False),
        "BUILDER": json.dumps(re.sub(r"^purvey(\[.*?])?", "purvey[build]", requirement), ensure_ascii=False),
    }

    def fill(text: str) -> str:
        return re.sub(r"@([A-Z]+)@", lambda match: values[match[1]], text)

    templates = resources.files(__name__) / "templates"
    return {fill(path): fill((templates / f"{file}.in").read_text("utf-8")) for path, file in _FILES.items()}
