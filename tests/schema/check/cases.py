"""Edits to the base schema, and what `check` says about each."""

from tests.schema.support import (
    ANY,
    BOX,
    FIND,
    GONE,
    IN,
    INTEGER,
    NUMBER,
    OPEN,
    OUT,
    STRING,
    array,
    enum,
    record,
    ref,
    union,
)

BASE_PROVIDER = {"baseProvider": {"name": "base", "version": "1.0.0"}, "parameter": "AAE="}


def put(path, value, below=""):
    """A case whose finding is at the edited place, or below it."""
    return {path: value}, f"{path} {below}".strip()


def signs(*names):
    return {"type": "string", "enum": [{"name": it, "value": value} for it, value in zip(names, "<>", strict=True)]}


def doc_ref(target):
    return f"See {{{{% ref {target} %}}}}."


ERRORS = {
    "no name": put("name", GONE),
    "reserved package name": ({"name": "input", "allowedPackageNames": ["p"]}, "name"),
    "short version": put("version", "1.0"),
    "pack without version": ({"meta supportPack": True, "version": GONE}, "version"),
    "namespace": put("namespace", "Acme"),
    "look-ahead in module format": put("meta moduleFormat", "(?=a)(.*)"),
    "wrong JSON type": put(f"{IN} label secret", "yes"),
    "two-part token": put("resources p:Thing", {}),
    "four-part token": put("resources p:::Thing", {}),
    "token with a digit first": put("types p:index:3d", record()),
    "foreign token": put("resources q:index:Thing", {}),
    "root provider": put("resources p:index:provider", {}),
    "formatted root provider": (
        {"meta moduleFormat": "(.*)/.*", "types p:index/a:Provider": record()},
        "types p:index/a:Provider",
    ),
    "module under index": put("resources p:index/a:Thing", {}),
    "member called pulumi": put("functions p:index:pulumi", {}),
    "tokens equal but for case": put("functions p:index:box", {}),
    "tokens equal once formatted": (
        {"meta moduleFormat": "(.*)/.*", "resources p:a/x:T": {}, "resources p:a/y:T": {}},
        "resources p:a/y:T",
    ),
    "member named like a module": ({"resources p:box:Thing": {}}, BOX),
    "property called pulumi": put("config variables pulumi", STRING),
    "property with a tab": put(f"{IN} a\tb", STRING),
    "property without a letter": put(f"{IN} _1", STRING),
    "id in state inputs": put(f"{BOX} stateInputs properties id", STRING),
    "provider input version": put("provider inputProperties version", STRING),
    "unknown required": put(f"{BOX} requiredInputs", ["label", "nope"], "1"),
    "unknown required config": put("config defaults", ["nope"], "0"),
    "plain list": put("types p:index:Lid plain", ["hinge"]),
    "plainInputs": put(f"{BOX} plainInputs", ["label"]),
    "no type": put(f"{IN} x", {"description": "x"}),
    "unknown type": put(f"{IN} x", array({"type": "int"}), "items type"),
    "array without items": put(f"{IN} x", {"type": "array"}),
    "items on a string": put(f"{IN} label items", STRING),
    "boolean additionalProperties": put(
        f"{IN} x", {"type": "object", "additionalProperties": True}, "additionalProperties"
    ),
    "union of one": put(f"{IN} x", union(STRING), "oneOf"),
    "union fallback": put(f"{IN} x", union(STRING, INTEGER, type="object"), "type"),
    "discriminator": put(f"{IN} x", union(STRING, INTEGER, discriminator={}), "discriminator"),
    "dangling type": put(f"{IN} x", ref("Nope"), "$ref"),
    "dangling resource": put(f"{IN} x", ref("Nope", "resources"), "$ref"),
    "reference to a function": put(f"{IN} x", ref("find", "functions"), "$ref"),
    "bad escape": put(f"{IN} x", ref("%zz"), "$ref"),
    "external without a version": put(f"{IN} x", {"$ref": "/aws/schema.json#/types/aws:a:B"}, "$ref"),
    "unknown built-in": put(f"{IN} x", {"$ref": "pulumi.json#/Bytes"}, "$ref"),
    "dangling result": put(f"{FIND} outputs", ref("Nope"), "$ref"),
    "definition without a type": put("types p:index:Spare type", GONE),
    "empty enum": put("types p:index:Size enum", []),
    "enum value type": put("types p:index:Size", enum("a", 1), "enum 1 value"),
    "fractional integer": put(f"{IN} x", INTEGER | {"default": 1.5}, "default"),
    "wide integer": put(f"{IN} x", INTEGER | {"const": 2**31}, "const"),
    "boolean for a number": put(f"{IN} x", NUMBER | {"default": False}, "default"),
    "default on Any": put(f"{IN} x", ANY | {"default": "a"}, "default"),
    "default against fallback": put(f"{IN} x", union(STRING, INTEGER, type="string", default=1), "default"),
    "const on an enum": put(f"{IN} x", ref("Size") | {"const": "small"}, "const"),
    "empty defaultInfo": put(f"{IN} label defaultInfo", {}),
    "required cycle": ({"types p:index:Spare": record("me", me=ref("Spare"))}, "types p:index:Spare"),
    "unknown method": put(f"{BOX} methods shut", "p:index:Box/shut"),
    "method used twice": put(f"{BOX} methods shut", "p:index:Box/open"),
    "method token": put(f"{BOX} methods find", "p:index:find"),
    "no self": ({f"{OPEN} inputs": GONE}, f"{BOX} methods open"),
    "self not first": ({f"{OPEN} inputs properties Force": STRING}, f"{BOX} methods open"),
    "method named like an output": ({f"{OUT} open": STRING}, f"{BOX} methods open"),
    "unknown positional": put(f"{FIND} multiArgumentInputs", ["query", "limit", "nope"], "2"),
    "missing positional": put(f"{FIND} multiArgumentInputs", ["query"]),
    "base version": put(
        "parameterization", BASE_PROVIDER | {"baseProvider": {"name": "b", "version": "v1.0.0"}}, "baseProvider version"
    ),
    "extension with a provider": ({"extensionParameterization": BASE_PROVIDER}, "provider"),
    "dependency version": put("dependencies", [{"name": "aws", "version": "v1.0.0"}], "0 version"),
    "malformed doc ref": put("description", doc_ref("Box")),
    "dangling doc ref": put(f"{IN} label description", doc_ref("#/types/p:index:Nope")),
    "doc ref to no property": put(f"{BOX} deprecationMessage", doc_ref("#/resources/p:index:Box/properties/lid")),
}

# These are valid together as well as alone.
QUIET = {
    "nulls and empty values": {
        "keywords": None,
        "namespace": "",
        f"{IN} label default": None,
        "types p:index:E": record(),
    },
    "v before the version": {"version": "v1.0.0"},
    "allowed package": {"allowedPackageNames": ["q"], "resources q:index:Thing": {}},
    "hyphen in a name": {"types p:a-b:c-d": record()},
    "type named like a resource": {"types p:index:Box": record()},
    "spellings of a reference": {
        "types p:a/b:C": record(),
        f"{IN} a": {"$ref": "#/types/p:a%2Fb:C"},
        f"{IN} b": {"$ref": "#types/p:a/b:C", "type": "ref"},
        f"{IN} c": {"$ref": "/p/v1/schema.json#/types/p:a/b:C"},
        f"{IN} d": {"$ref": "#/provider"},
    },
    "defaults": {
        f"{IN} e": ref("Size") | {"default": "huge"},
        f"{IN} f": union(STRING, INTEGER, default=1),
        f"{IN} g": INTEGER | {"default": 2.0},
        f"{IN} h": {"type": "boolean", "default": False, "defaultInfo": {"environment": ["H"]}},
    },
    "cycle through a list": {"types p:index:Tree": record("kids", kids=array(ref("Tree")))},
    "results": {"functions p:index:none": {"outputs": {}}, "functions p:index:map": {"outputs": {"type": "object"}}},
    "provider method": {
        "provider methods ping": "pulumi:providers:p/ping",
        "functions pulumi:providers:p/ping": {"inputs": record(__self__={"$ref": "#/provider"})},
    },
    "doc refs": {
        "description": doc_ref("#/functions/p:index:find/outputs/properties/hit")
        + f" `{doc_ref('x')}`\n```\n{doc_ref('x')}\n```"
    },
    "parameterization": {"parameterization": BASE_PROVIDER},
    "names that C# takes": {
        f"{OUT} box": STRING | {"language": {"csharp": {"name": "BoxName"}}},
        f"{IN} box": STRING,
        "types p:index:Lid properties lid": STRING,
    },
    "an enum name that ends in a version": {
        "types p:index:Era": signs("Old", "ApiV2"),
        "types p:index:Api": {
            "type": "string",
            "enum": [{"name": "Api", "value": "api"}, {"name": "ApiV2", "value": "api-v2"}],
        },
    },
}

# Pulumi accepts these, together as well as alone.
WARNINGS = {
    "unknown key": put(f"{IN} label secrets", True),
    "config.required": put("config required", ["region"]),
    "output id": put(f"{OUT} id", STRING),
    "input urn": put(f"{IN} urn", STRING),
    "old provider reference": put(f"{IN} owner", {"$ref": "#/resources/pulumi:providers:p"}, "$ref"),
    "names that fold together": ({f"{IN} podCIDR": STRING, f"{IN} pod_cidr": STRING}, f"{IN} pod_cidr"),
    "not an identifier": put(f"{IN} content-type", STRING),
    "engine's prefix": put(f"{OUT} __meta", STRING),
    "resourceName": put(f"{IN} resourceName", STRING),
    "argument opts": put(f"{FIND} inputs properties opts", STRING),
    "Any in a result": put(f"{FIND} outputs properties extra", ANY),
    "quote in a default": put(f"{IN} quote", STRING | {"default": "it's"}),
    "required with a default": ({f"{IN} label default": "a"}, f"{IN} label"),
    "quote ends a deprecation": ({f"{BOX} deprecationMessage": 'Use "Crate"'}, BOX),
    "backslash in a property's deprecation": put(f"{IN} home", STRING | {"deprecationMessage": "See C:\\Users."}),
    "backslash in a function's deprecation": ({f"{FIND} deprecationMessage": "Use a\\b."}, FIND),
    "output named like its resource": put(f"{OUT} box", STRING),
    "C# name of its resource": put(f"{OUT} crate", STRING | {"language": {"csharp": {"name": "Box"}}}),
    "output named like its type": put("types p:index:Status properties status", STRING),
    "positional enum name": put("types p:index:Sign", signs("Value", "ValueV2"), "enum 1"),
    "config keyword": put("config variables default", STRING),
    "function keyword": put("functions p:index:delete", {}),
    "positional order": put(
        "functions p:index:pos",
        {"inputs": record("b", a=STRING, b=STRING), "multiArgumentInputs": ["a", "b"]},
        "multiArgumentInputs 1",
    ),
    "scalar method result": put(f"{OPEN} outputs", STRING),
    "boolean enum": put("types p:index:Flag", enum(True, type="boolean")),
    "enum constants": put("types p:index:Dash", enum("a-b", "a_b"), "enum 1"),
    "enum symbol": put("types p:index:Op", enum("*", "+"), "enum 1"),
    "module types": put("resources p:types:Thing", {}),
    "module Go keyword": put("resources p:func:Thing", {}),
    "modules that merge": ({"resources p:fooBar:A": {}, "resources p:foobar:B": {}}, "resources p:foobar:B"),
    "empty module": put("resources p::Thing", {}),
    "Init": put("resources p:index:Init", {}),
    "Outputs": put("resources p:index:Outputs", {}),
    "dependency without a version": put("dependencies", [{"name": "aws"}], "0"),
}
