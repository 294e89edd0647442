"""Edits to the base schema that `from-schema` keeps, and edits that it lists as losses."""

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
    edited,
    enum,
    record,
    ref,
    union,
)

ASSET, ARCHIVE, JSON = ({"$ref": f"pulumi.json#/{name}"} for name in ("Asset", "Archive", "Json"))
FOREIGN = {"$ref": "/aws/v6.0.0/schema.json#/resources/aws:s3%2Fbucket:Bucket"}
FOREIGN_TYPE = {"$ref": "/aws/v6.0.0/schema.json#/types/aws:s3/Rule:Rule"}
FOREIGN_PROVIDER = {"$ref": "/k8s/v4/schema.json#/provider"}
AWS = {"dependencies": [{"name": "aws", "version": "6.0.0"}]}
PLAIN = {"plain": True}
KIT = "resources p:index:Kit"
PART = "types p:index:Part"


def schema(*edits):
    """The base schema with a component, and the provider's output that purvey always derives."""
    kit = {"isComponent": True, "inputProperties": {"part": ref("Part")}, "properties": {"url": STRING}}
    return edited({"provider properties region": STRING, KIT: kit, PART: record(name=STRING)}, *edits)


def method(name, **outputs):
    inputs = record("__self__", __self__=ref("Kit", "resources"), text=STRING, count=INTEGER | PLAIN)
    token = f"p:index:Kit/{name}"
    return {f"{KIT} methods {name}": token, f"functions {token}": {"inputs": inputs, "outputs": outputs}}


def tagged(**more):
    types = {f"types p:index:{it}": record("kind", kind=STRING | {"const": it.lower()}) for it in ("Cat", "Dog")}
    return types | {f"{IN} pet": union(ref("Cat"), ref("Dog"), **more)}


def proxies(**copy):
    return {
        "types p:index:Proxy": record(url=STRING, auth=ref("Auth")),
        "types p:index:Auth": record(key=STRING | {"secret": True}),
        "types p:config:proxy": record(url=STRING, auth={"$ref": "#/types/p:config:auth"}, **copy),
        "types p:config:auth": record(key=STRING | {"secret": True}),
        "provider inputProperties proxies": array(ref("Proxy")),
        "config variables proxies": array({"$ref": "#/types/p:config:proxy"}),
    }


TAKEN = "class None str list schema copy json l id urn opts context self state method new construct register"
AWKWARD = dict.fromkeys([*TAKEN.split(), "content-type", "Upper", "podCIDRs", "snake_case", "1st", "naïve"], STRING)
PETS = {"propertyName": "kind", "mapping": {"cat": "#/types/p:index:Cat", "dog": "#/types/p:index:Dog"}}
NAMED = [
    {"name": "GET", "value": "get", "description": "Reads.", "deprecationMessage": "Use Fetch."},
    {"name": "Fetch", "value": "get"},
    {"value": "t2.micro"},
    {"name": "A_b", "value": "1"},
    {"name": "Ab", "value": ""},
]

KEPT = {
    "awkward names": {IN: AWKWARD | {"label": STRING}, OUT: AWKWARD | {"label": STRING}, f"{PART} properties": AWKWARD},
    "awkward component names": {f"{KIT} inputProperties": AWKWARD, f"{KIT} properties": AWKWARD},
    "awkward arguments": {f"{FIND} inputs": record(**AWKWARD), f"{FIND} outputs": record(**AWKWARD)},
    "members named like imports": {f"types p:index:{it}": record() for it in ("Model", "Any", "Box", "BoxArgs", "None")}
    | {f"functions p:index:{it}": {} for it in ("list", "provider2", "import", "method")},
    "one name in two modules": {"resources p:a/b:Box": {}, "resources p:c:Box": {}, "functions p:c:find": {}},
    "built-in types": {f"{IN} a": ASSET, f"{IN} b": ARCHIVE, f"{IN} c": JSON, f"{KIT} inputProperties a": ASSET},
    "defaults": {
        f"{IN} a": NUMBER | {"default": 1},
        f"{IN} b": INTEGER | {"default": 0},
        f"{IN} c": STRING | {"default": 'say "hi"'},
        f"{IN} d": ref("Size") | {"default": "large"},
        f"{FIND} inputs properties limit default": 5,
    },
    "an argument of two numeric types": {f"{FIND} inputs properties limit": union(INTEGER, NUMBER)},
    "constants": {f"{IN} a": STRING | {"const": "v1"}, f"{OUT} label const": "x"},
    "discriminator": tagged(discriminator=PETS),
    "flags": {
        f"{IN} a": STRING | {"secret": True, "willReplaceOnChanges": True, "deprecationMessage": "Old."},
        f"{OUT} b": array(STRING) | {"secret": True, "replaceOnChanges": True},
        f"{KIT} inputProperties key": STRING | {"secret": True},
        f"{KIT} properties key": STRING | {"secret": True},
    },
    "plain on each level": {
        f"{KIT} inputProperties a": array(STRING, **PLAIN),
        f"{KIT} inputProperties b": array(STRING | PLAIN),
        f"{KIT} inputProperties c": union(STRING | PLAIN, array(INTEGER) | PLAIN, **PLAIN),
        f"{PART} properties name": STRING | PLAIN,
    },
    "a type for a component and a resource": {f"{IN} part": ref("Part"), f"{PART} properties a": union(STRING, NUMBER)},
    "enum names and aliases": {"types p:index:Size enum": NAMED},
    "number enums": {"types p:index:A": enum(1, -2, type="integer"), "types p:index:B": enum(1, 0.5, type="number")},
    "circles": {
        f"{PART} properties kit": ref("Kit", "resources"),
        "types p:index:Lid properties lids": array(ref("Lid")),
    },
    "references": {f"{IN} box": ref("Box", "resources"), f"{OUT} kit": ref("Kit", "resources")},
    "methods": method("count", **INTEGER, **PLAIN) | method("construct", **record("url", url=STRING)),
    "a bare result": {f"{FIND} outputs": array(ref("Status"))},
    "lookup and filters": {f"{BOX} stateInputs": record(label=STRING), f"{BOX} listInputs": record(prefix=STRING)},
    "aliases": {f"{BOX} aliases": [{"type": "p:old:Crate"}], f"{BOX} deprecationMessage": "Going."},
    "descriptions that are no docstrings": {
        f"{BOX} description": "Code:\n\tindented",
        f"{KIT} description": "Kit(a, b)",
        f"{FIND} description": "Finds.\n\nArgs:\n    query: Anything.",
        f"{IN} label description": "a\tb",
        f"{PART} description": "All later lines\n  are\n  indented  \n  here",
        "provider description": "\n".join(["Long."] * 50),
    },
    "config types declared twice": proxies(),
    "other packages": {
        "dependencies": [*AWS["dependencies"], {"name": "k8s", "version": "4.0.0"}],
        f"{IN} a": array(FOREIGN),
        f"{IN} b": union(STRING, FOREIGN, FOREIGN_TYPE),
        f"{OUT} c": FOREIGN_PROVIDER,
        f"{KIT} inputProperties a": FOREIGN | PLAIN,
        f"{KIT} inputProperties b": array(FOREIGN_TYPE) | {"secret": True},
        f"{KIT} properties c": FOREIGN_PROVIDER,
        f"{FIND} outputs": FOREIGN_TYPE,
    },
    "names for one language": {
        f"{OUT} box": STRING | {"language": {"csharp": {"name": "BoxName"}}},
        f"{KIT} inputProperties a": STRING | {"language": {"python": {"mapCase": False}}},
        f"{FIND} inputs properties query language": {"csharp": {"name": "Text"}},
    },
    "a component's input that replaces a child": {f"{PART} properties name willReplaceOnChanges": True},
    "metadata": {"namespace": "acme", "keywords": ["a"], "language": {"go": {"x": [1.5, None]}, "rust": {"y": True}}},
}

LOST = {
    "an unlisted dependency": ({f"{IN} a": array(FOREIGN)}, ["dependencies"]),
    "an unused dependency": (AWS, ["dependencies"]),
    "no token of another package": ({f"{IN} a": {"$ref": "/aws/v6.0.0/schema.json#/types/Rule"}}, [f"{IN} a"]),
    "a default of another package's enum": (AWS | {f"{IN} a": FOREIGN_TYPE | {"default": "x"}}, [f"{IN} a default"]),
    "a dangling reference": ({f"{IN} a": ref("Nothing")}, [f"{IN} a"]),
    "no type": ({f"{IN} a": {}}, [f"{IN} a"]),
    "the provider": ({f"{IN} a": {"$ref": "#/provider"}}, [f"{IN} a"]),
    "plain outside components": ({f"{IN} a": STRING | PLAIN}, [f"{IN} a"]),
    "a plain secret": ({f"{PART} properties a": STRING | PLAIN | {"secret": True}}, [f"{PART} properties a"]),
    "a partly plain union": ({f"{PART} properties a": union(STRING, ANY, **PLAIN)}, [f"{PART} properties a"]),
    "a default on an output": ({f"{OUT} label default": "x"}, [f"{OUT} label default"]),
    "required with a default": ({f"{IN} label default": "x"}, [f"{IN} label"]),
    "a default that SDKs garble": ({f"{IN} a": STRING | {"default": "it's"}}, [f"{IN} a default"]),
    "an optional constant output": ({f"{OUT} a": STRING | {"const": "x"}}, [f"{OUT} a const"]),
    "environment": ({f"{IN} a": STRING | {"defaultInfo": {"environment": ["A"]}}}, [f"{IN} a defaultInfo"]),
    "an implied discriminator": (tagged(), [f"{IN} pet"]),
    "secrecy carries over": ({f"{IN} label secret": True}, [f"{OUT} label secret"]),
    "a name with a space": ({IN: {"label": STRING, "a\nb": STRING}}, [f"{IN} a\nb", f"{IN} aB"]),
    "names that collide": ({f"{IN} aB": STRING, f"{IN} a_b": STRING}, [f"{IN} aB2", f"{IN} a_b"]),
    "tokens that collide": ({"types p:index:spare": record()}, ["types p:index:spare", "types p:index:spare2"]),
    "a boolean enum": ({"types p:index:A": enum(True, type="boolean")}, ["types p:index:A"]),
    "an endless type": ({"types p:index:A": record("a", a=ref("A"))}, ["types p:index:A properties a"]),
    "a named result": ({f"{FIND} outputs": ref("Status")}, [f"{FIND} outputs"]),
    "a bare result of a method": ({f"{OPEN} outputs": STRING}, [f"{OPEN} outputs"]),
    "positional arguments": ({f"{FIND} multiArgumentInputs": ["query", "limit"]}, [f"{FIND} multiArgumentInputs"]),
    "config without its variable": ({"config variables region": GONE}, ["config variables region"]),
    "config types that differ": (proxies(more=STRING), ["config variables proxies"]),
    "the Node options of a config type": (
        proxies() | {"types p:config:proxy language": {"nodejs": {"requiredInputs": ["url"]}}},
        ["types p:config:proxy language"],
    ),
    "supportPack": ({"meta supportPack": True}, ["meta supportPack"]),
}
