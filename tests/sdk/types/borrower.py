"""A provider that refers to the package `native`, and never imports its SDK."""

from typing import Annotated, Any, Literal

import pulumi
from pulumi import Output

from purvey import Component, Input, Model, Provider, Published, Reference, Resource

provider = Provider("borrower", version="0.1.0")
NATIVE = "/native/v2.1.0/schema.json#"
BUCKET = Published(ref=f"{NATIVE}/resources/native:storage:Bucket")
Rule = Annotated[Any, Published(ref=f"{NATIVE}/types/native:storage:Rule")]


class NoteArgs(Model):
    bucket: Annotated[Reference, BUCKET]
    rule: Rule
    sign: Annotated[Literal["<", ">"], Published(member_names={"<": "Below", ">": "Above"})]
    note: Annotated[str | None, Published(language={"csharp": {"name": "Text"}})] = None


@provider.resource
class Note(Resource[NoteArgs]):
    def create(self, args):
        assert (args.bucket.id, args.rule) == ("bucket-id", {"maxAge": 7})
        return "id", args


class GroupArgs(Model):
    bucket: Annotated[pulumi.Resource, BUCKET]
    through: Annotated[pulumi.ProviderResource, Published(ref=f"{NATIVE}/provider")]
    rule: Annotated[Input[Rule], Published(will_replace_on_changes=True)]


@provider.component
class Group(Component[GroupArgs]):
    bucket: Output[Annotated[pulumi.Resource, BUCKET]]
    bucket_id: Output[str]
    age: Output[int]

    def construct(self, args):
        assert isinstance(args.through, pulumi.ProviderResource)
        self.bucket, self.bucket_id = Output.from_input(args.bucket), args.bucket.id
        self.age = Output.from_input(args.rule).apply(lambda rule: int(rule["maxAge"]))


if __name__ == "__main__":
    provider.main()
