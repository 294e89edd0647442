"""A provider whose types come from other packages' SDKs: `native`, and `bridged`, with Terraform-style tokens."""

import pulumi_bridged as bridged
import pulumi_native as native
from pulumi import Output

from purvey import Component, Input, Model, Provider, Resource

provider = Provider("foreign", version="0.1.0")


class Args(Model):
    bucket: native.storage.Bucket
    through: native.Provider
    tier: native.storage.Tier
    rule: Input[native.storage.RuleArgs]
    rule_dict: native.storage.RuleArgsDict
    subject: bridged.CertSubjectArgs


def real(args):
    assert args.tier is native.storage.Tier.HOT
    assert isinstance(args.rule, native.storage.RuleArgs) and type(args.rule.max_age) is int
    assert isinstance(args.rule.filter, native.storage.FilterArgs) and args.rule.filter.key_prefix == "p"
    assert args.rule_dict == {"max_age": 2}
    assert args.subject.common_name == "n"


@provider.resource
class Note(Resource[Args]):
    def create(self, args):
        real(args)
        assert args.bucket.id == "bucket-id" and args.through.urn.endswith("::explicit")
        return "id", args


@provider.component
class Group(Component[Args]):
    bucket: Output[native.storage.Bucket]
    age: Output[int]

    def construct(self, args):
        real(args)
        assert isinstance(args.bucket, native.storage.Bucket) and isinstance(args.through, native.Provider)
        self.bucket = Output.from_input(args.bucket)
        self.age = args.bucket.rule.max_age


if __name__ == "__main__":
    provider.main()
