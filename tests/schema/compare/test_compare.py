import pytest

from purvey_schema.compare import compare
from purvey_schema.load import read_document
from purvey_schema.parsing import parse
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
    each_public_schema,
    edited,
    enum,
    record,
    ref,
    union,
)

LID, STATUS, SPARE = "types p:index:Lid", "types p:index:Status", "types p:index:Spare"
BREAKS, HARMLESS, SAME = "breaks", "harmless", "same"
TAGGED = union(ref("Lid"), ref("Size"), discriminator={"propertyName": "kind", "mapping": {"a": "x"}})


def external(version):
    return {"$ref": f"/aws/v{version}/schema.json#/types/aws:s3%2Fb:B"}


def verdict(old, new):
    changes = compare(parse(old), parse(new))
    return BREAKS if any(change.breaking for change in changes) else HARMLESS if changes else SAME


# The old edit, the new edit, the verdict, and the verdict on going back.
CASES = {
    "resource added": ({}, {"resources p:index:Bag": {}}, HARMLESS, BREAKS),
    "resource takes a Go name": ({}, {"resources p:index:Lid": {}}, BREAKS, BREAKS),
    "function added": ({}, {"functions p:index:list": {}}, HARMLESS, BREAKS),
    "unused type removed": ({}, {SPARE: GONE}, HARMLESS, HARMLESS),
    "optional input added": ({}, {f"{IN} x": STRING}, HARMLESS, BREAKS),
    "required input added": ({}, {f"{IN} x": STRING, f"{BOX} requiredInputs": ["label", "x"]}, BREAKS, BREAKS),
    "input required": ({}, {f"{BOX} requiredInputs": ["label", "lid"]}, BREAKS, HARMLESS),
    "output optional": ({}, {f"{BOX} required": []}, BREAKS, HARMLESS),
    "input field required": ({}, {f"{LID} required": ["hinge", "tint"]}, BREAKS, HARMLESS),
    "output field required": ({}, {f"{STATUS} required": ["code", "note"]}, HARMLESS, BREAKS),
    "two-way field": ({f"{OUT} lid": ref("Lid")}, {f"{OUT} lid": ref("Lid"), f"{LID} required": []}, BREAKS, BREAKS),
    "input widened": ({}, {f"{IN} label": ANY}, HARMLESS, BREAKS),
    "output widened": ({}, {f"{OUT} label": union(STRING, INTEGER)}, BREAKS, HARMLESS),
    "element widened": ({}, {f"{IN} tags": array(union(STRING, INTEGER))}, HARMLESS, BREAKS),
    "integer argument widened": ({}, {f"{FIND} inputs properties limit": NUMBER}, HARMLESS, BREAKS),
    "list to map": ({}, {f"{IN} tags": {"type": "object"}}, BREAKS, BREAKS),
    "string to enum": ({}, {f"{IN} label": ref("Size")}, BREAKS, HARMLESS),
    "union member": (
        {f"{IN} x": union(STRING, INTEGER)},
        {f"{IN} x": union(STRING, INTEGER, ref("Lid"))},
        HARMLESS,
        BREAKS,
    ),
    "union order": ({f"{IN} x": union(STRING, INTEGER)}, {f"{IN} x": union(INTEGER, STRING)}, SAME, SAME),
    "union tag": ({f"{IN} x": TAGGED}, {f"{IN} x": TAGGED, f"{IN} x discriminator mapping b": "y"}, HARMLESS, BREAKS),
    "discriminator": (
        {f"{IN} x": TAGGED},
        {f"{IN} x": TAGGED, f"{IN} x discriminator propertyName": "k"},
        BREAKS,
        BREAKS,
    ),
    "input enum value": ({}, {"types p:index:Size": enum("small", "large", "huge")}, HARMLESS, BREAKS),
    "output enum value": ({}, {"types p:index:Phase": enum("new", "old", "odd")}, BREAKS, BREAKS),
    "enum constant": (
        {},
        {"types p:index:Size enum": [{"value": "small", "name": "S"}, {"value": "large"}]},
        BREAKS,
        BREAKS,
    ),
    "enum to object": ({}, {"types p:index:Size": record()}, BREAKS, BREAKS),
    "plain input": ({}, {f"{IN} label plain": True}, BREAKS, HARMLESS),
    "plain element": ({}, {f"{IN} tags items plain": True}, BREAKS, HARMLESS),
    "plain output": ({}, {f"{OUT} label plain": True}, HARMLESS, HARMLESS),
    "secret": ({}, {f"{OUT} label secret": True}, HARMLESS, BREAKS),
    "default": ({f"{IN} label default": "a"}, {f"{IN} label default": "b"}, BREAKS, BREAKS),
    "output const": ({}, {f"{OUT} label const": "a"}, HARMLESS, BREAKS),
    "environment": ({}, {f"{IN} label defaultInfo environment": ["A"]}, HARMLESS, BREAKS),
    "replaceOnChanges": ({}, {f"{OUT} label replaceOnChanges": True}, BREAKS, HARMLESS),
    "result removed": ({}, {f"{FIND} outputs": record(other=STRING)}, BREAKS, BREAKS),
    "result optional": ({}, {f"{FIND} outputs required": []}, BREAKS, HARMLESS),
    "result form": ({}, {f"{FIND} outputs": STRING}, BREAKS, BREAKS),
    "result type": ({f"{FIND} outputs": NUMBER}, {f"{FIND} outputs": INTEGER}, HARMLESS, BREAKS),
    "first result": ({f"{FIND} outputs": GONE}, {f"{FIND} outputs": STRING}, HARMLESS, BREAKS),
    "first argument": ({f"{FIND} inputs": GONE}, {f"{FIND} inputs": record(a=STRING)}, BREAKS, BREAKS),
    "direct form": ({}, {f"{FIND} plain": False}, BREAKS, HARMLESS),
    "positional": ({}, {f"{FIND} multiArgumentInputs": ["query", "limit"]}, BREAKS, BREAKS),
    "plain method": ({}, {f"{OPEN} outputs plain": True}, BREAKS, BREAKS),
    "method removed": ({}, {f"{BOX} methods": {}}, BREAKS, HARMLESS),
    "component": ({}, {f"{BOX} isComponent": True}, BREAKS, BREAKS),
    "alias": ({}, {f"{BOX} aliases": ["p:index:Old"]}, HARMLESS, BREAKS),
    "state input": ({}, {f"{BOX} stateInputs": record(label=STRING)}, HARMLESS, BREAKS),
    "listing": ({}, {f"{BOX} listInputs": {}}, HARMLESS, BREAKS),
    "config required": ({}, {"config defaults": ["region"]}, BREAKS, HARMLESS),
    "provider removed": ({}, {"provider": GONE}, BREAKS, HARMLESS),
    "provider output": ({}, {"provider properties a": STRING}, HARMLESS, BREAKS),
    "provider output that no SDK has": ({}, {"provider properties a": INTEGER}, SAME, SAME),
    "namespace": ({}, {"namespace": "acme"}, BREAKS, BREAKS),
    "module moves": (
        {"resources p:a/b:T": {}},
        {"resources p:a/b:T": {}, "meta moduleFormat": "(.*)/.*"},
        BREAKS,
        BREAKS,
    ),
    "import name": ({}, {"language python packageName": "other"}, BREAKS, BREAKS),
    "other language option": ({}, {"language python readme": "Hello"}, HARMLESS, HARMLESS),
    "description": ({}, {f"{IN} label description": "Hello"}, HARMLESS, HARMLESS),
    "external version": ({f"{IN} x": external("6.0.0")}, {f"{IN} x": external("6.1.0")}, HARMLESS, HARMLESS),
    "spellings": (
        {f"{IN} a": ANY, f"{IN} b": {"type": "object"}, f"{BOX} aliases": ["p:a:B"], "description": "Hi\n"},
        {
            f"{IN} a": {"$ref": "pulumi.json#/Json"},
            f"{IN} b": {"type": "object", "additionalProperties": STRING},
            f"{IN} lid": {"$ref": "#types/p%3Aindex%3ALid", "type": "object"},
            f"{BOX} aliases": [{"type": "p:a:B"}],
            "description": "Hi",
            "version": "2.0.0",
        },
        SAME,
        SAME,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict_in_both_directions(name):
    old, new, forward, back = CASES[name]
    assert (verdict(edited(old), edited(new)), verdict(edited(new), edited(old))) == (forward, back)


def test_wording_and_order():
    old = edited({"resources p:index:Bag": {}})
    new = edited(
        {"resources p:index:Sack": {"aliases": ["p:index:Bag"]}, f"{OUT} label": array(union(STRING, INTEGER))}
    )
    assert [str(change) for change in compare(parse(old), parse(new))] == [
        "breaking: #/resources/p:index:Bag: renamed to p:index:Sack; its alias keeps stacks working, but not programs",
        "breaking: #/resources/p:index:Box/properties/label: type changed from string to list of (string or integer)",
        "harmless: #/resources/p:index:Sack: added",
    ]


def test_a_renamed_resource_is_compared_with_the_one_that_has_its_alias():
    old = edited({"resources p:index:Bag": {"inputProperties": {"size": STRING, "kept": STRING}}})
    sack = {"aliases": ["p:index:Bag"], "inputProperties": {"volume": STRING, "kept": STRING}}
    found = [str(change) for change in compare(parse(old), parse(edited({"resources p:index:Sack": sack})))]
    assert [line for line in found if "inputProperties" in line] == [
        "breaking: #/resources/p:index:Bag/inputProperties/size: removed",
        "harmless: #/resources/p:index:Sack/inputProperties/volume: added",
    ]


@each_public_schema
def test_public_schemas_equal_themselves(path):
    assert compare(parse(read_document(path)), parse(read_document(path))) == []
