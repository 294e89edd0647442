"""Counts the requests that a real `pulumi refresh` sends to an API whose objects can only be found in a list."""

import json
import tempfile
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

from tests.support import engine_tools
from tests.support.json_server import json_server
from tests.support.stack import Stack

PAGE = 20


def refresh(workspace, count, held):
    """Refreshes a stack that holds the last `held` of the API's `count` objects."""
    names = [f"hook-{n}" for n in range(count)]
    hooks, requests = [{"name": name} for name in names[:-held]], []

    def answer(method, target, headers, body):
        requests.append(target)
        if method == "POST":
            hooks.append(body)
            return 201, json.dumps(body).encode()
        end = int(parse_qs(urlsplit(target).query).get("cursor", [0])[0]) + PAGE
        return 200, json.dumps({"items": hooks[end - PAGE : end], "next": end if end < len(hooks) else None}).encode()

    programs = [engine_tools.find(name) for name in ("pulumi", "pulumi-language-yaml")]
    with json_server(answer) as url, closing(Stack(tempfile.mkdtemp(dir=workspace.folder), programs)) as stack:
        stack.env |= {"HOOKS_URL": url, "PULUMI_SKIP_CHECKPOINTS": "true"}
        stack.install("hooks", workspace.sources / "hooks.py")
        stack.yaml({name: {"type": "hooks:index:Hook", "properties": {"name": name}} for name in names[-held:]})
        stack.up()
        requests.clear()
        stack.refresh("--expect-no-changes")
        assert stack.stored().keys() >= {*names[-held:]}
    return {"requests": len(requests)}
