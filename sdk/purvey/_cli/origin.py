"""Finds where this copy of purvey was installed from, so that a generated project can depend on the same copy."""

import json
from importlib import metadata


def purvey_requirement() -> str:
    installed = metadata.distribution("purvey")
    source = json.loads(installed.read_text("direct_url.json") or "null")
    if source is None:
        return f"purvey=={installed.version}"
    url = source["url"]
    if vcs := source.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"purvey @ {url}" + (f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else "")
