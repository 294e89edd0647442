"""Schemas that mix every feature at random, whether or not the mixture makes sense."""

import random

from tests.codegen.from_schema.cases import ARCHIVE, ASSET, FOREIGN, FOREIGN_PROVIDER, FOREIGN_TYPE, JSON
from tests.schema.support import ANY, INTEGER, NUMBER, STRING

NAMES = ["name", "id", "urn", "kind", "list", "opts", "version", "a_b", "aB", "Key", "x-y", "state", "get", "method"]
VALUES = ["", "a", "b", "it's", 0, 1, 1.5, 2**40, True]


class RandomSchema:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.name = f"r{seed}"
        self.types, self.resources = self.tokens("T", 6), self.tokens("R", 3)
        self.functions = {token: self.function() for token in self.tokens("f", 2)}
        self.document = {
            "name": self.name,
            "types": {token: self.named() for token in self.types},
            "resources": {token: self.resource(token, f"#/resources/{token}") for token in self.resources},
            "provider": self.resource(f"pulumi:providers:{self.name}", "#/provider"),
            "functions": self.functions,
        }
        same = self.document["provider"]["inputProperties"]
        self.document["config"] = {"variables": self.random.choice([same, same, self.group()["properties"]])}

    def tokens(self, stem, count):
        return [f"{self.name}:{self.random.choice(['index', 'a', 'b/c'])}:{stem}{at}" for at in range(count)]

    def sometimes(self, chance=0.15, **entries):
        return {key: value for key, value in entries.items() if self.random.random() < chance}

    def type(self, depth=0):
        choice, kind = self.random.choice, self.random.randrange(5 if depth > 1 else 8)
        if kind < 2:
            spec = choice([STRING, STRING, INTEGER, NUMBER, {"type": "boolean"}])
        elif kind < 4:
            spec = {"$ref": f"#/types/{choice(self.types)}"}
        elif kind == 4:
            foreign = choice([FOREIGN, FOREIGN_TYPE, FOREIGN_PROVIDER])
            spec = choice([ANY, JSON, ASSET, ARCHIVE, foreign, {"$ref": f"#/resources/{choice(self.resources)}"}])
        elif kind == 5:
            spec = {"type": "array", "items": self.type(depth + 1)}
        elif kind == 6:
            spec = {"type": "object", "additionalProperties": self.type(depth + 1)}
        else:
            spec = {"oneOf": [self.type(depth + 1), self.type(depth + 1)], **self.sometimes(type="string")}
        return spec | self.sometimes(plain=True)

    def property(self):
        flags = self.sometimes(secret=True, willReplaceOnChanges=True, replaceOnChanges=True, description="Text.")
        flags |= self.sometimes(language={"csharp": {"name": "Other"}})
        values = self.sometimes(default=self.random.choice(VALUES), const=self.random.choice(VALUES))
        return self.type() | flags | values | self.sometimes(0.05, defaultInfo={"environment": ["A"]})

    def group(self):
        names = self.random.sample(NAMES, self.random.randrange(5))
        return {"properties": {name: self.property() for name in names}, "required": names[: len(names) // 2]}

    def named(self):
        if self.random.random() < 0.7:
            return {"type": "object", **self.group()}
        values = [{"value": it, **self.sometimes(0.5, name=self.random.choice(NAMES))} for it in VALUES]
        kind = self.random.choice(["string", "string", "integer", "number", "boolean"])
        return {"type": kind, "enum": self.random.sample(values, 4)}

    def function(self, **receiver):
        inputs = self.group()
        inputs = {"properties": inputs["properties"] | receiver, "required": [*inputs["required"], *receiver]}
        return {"inputs": inputs, **self.sometimes(0.9, outputs=self.random.choice([self.group(), self.type()]))}

    def resource(self, token, reference):
        inputs, name = self.group(), self.random.choice(NAMES)
        self.functions[f"{token}/{name}"] = self.function(__self__={"$ref": reference})
        return {
            "inputProperties": inputs["properties"],
            "requiredInputs": inputs["required"],
            "methods": {name: f"{token}/{name}"},
            **self.random.choice([inputs, self.group()]),
            **self.sometimes(0.4, isComponent=True, stateInputs=self.group(), listInputs=self.group()),
        }
