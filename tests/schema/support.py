"""Small schemas to vary, and the public corpus."""

import copy
from pathlib import Path

import pytest

CORPUS = Path(__file__).parents[3] / "shared" / "schemas"
each_public_schema = pytest.mark.parametrize(
    "path",
    [pytest.param(path, id=path.name) for path in sorted([*CORPUS.glob("*.json"), *CORPUS.glob("*.yaml")])]
    or [pytest.param(None, marks=pytest.mark.skip(reason="the public schemas are not beside the checkout"))],
)

STRING, INTEGER, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
ANY = {"$ref": "pulumi.json#/Any"}
GONE = object()

BOX = "resources p:index:Box"
IN = f"{BOX} inputProperties"
OUT = f"{BOX} properties"
FIND = "functions p:index:find"
OPEN = "functions p:index:Box/open"


def ref(name, section="types"):
    return {"$ref": f"#/{section}/p:index:{name}"}


def array(items, **more):
    return {"type": "array", "items": items, **more}


def union(*members, **more):
    return {"oneOf": list(members), **more}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def enum(*values, type="string"):
    return {"type": type, "enum": [{"value": value} for value in values]}


BASE = {
    "name": "p",
    "version": "1.0.0",
    "config": {"variables": {"region": STRING}},
    "provider": {"inputProperties": {"region": STRING}},
    "types": {
        "p:index:Lid": record("hinge", hinge=STRING, tint=STRING, size=ref("Size")),
        "p:index:Status": record("code", code=INTEGER, note=STRING, phase=ref("Phase")),
        "p:index:Size": enum("small", "large"),
        "p:index:Phase": enum("new", "old"),
        "p:index:Spare": record(part=STRING),
    },
    "resources": {
        "p:index:Box": {
            "inputProperties": {"label": STRING, "lid": ref("Lid"), "tags": array(STRING)},
            "requiredInputs": ["label"],
            "properties": {"label": STRING, "status": ref("Status")},
            "required": ["label"],
            "methods": {"open": "p:index:Box/open"},
        }
    },
    "functions": {
        "p:index:find": {"inputs": record("query", query=STRING, limit=INTEGER), "outputs": record("hit", hit=STRING)},
        "p:index:Box/open": {
            "inputs": record("__self__", __self__=ref("Box", "resources")),
            "outputs": record(done=STRING),
        },
    },
}


def edited(*edits):
    """Return the base schema with values set or removed. An edit maps keys, joined by spaces, to a value."""
    document = copy.deepcopy(BASE)
    for edit in edits:
        for path, value in edit.items():
            *steps, last = path.split(" ")
            parent = document
            for step in steps:
                parent[step] = dict(parent.get(step, {}))  # The base shares its parts.
                parent = parent[step]
            if value is GONE:
                del parent[last]
            else:
                parent[last] = copy.deepcopy(value)
    return document


def spaced(place):
    return " ".join(map(str, place))
