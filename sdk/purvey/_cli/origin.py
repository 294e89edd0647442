"""Finds where a package was installed from, so that a project or a source plugin can depend on the same copy."""

import json
from importlib import metadata
from typing import Any


def origin(installed: metadata.Distribution) -> dict[str, Any]:
    """The installer's record of the folder, file or repository. It is empty for a package from an index."""
    source: dict[str, Any] = json.loads(installed.read_text("direct_url.json") or "{}")
    return source


def purvey_requirement() -> str:
    return requirement_for(metadata.distribution("purvey"))


def requirement_for(installed: metadata.Distribution) -> str:
    if not (source := origin(installed)):
        return f"{installed.name}=={installed.version}"
    url = source["url"]
    if vcs := source.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{installed.name} @ {url}" + (f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else "")
