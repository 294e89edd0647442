"""The package that `foreign` borrows from."""

import enum

from purvey import Model, Provider, Resource, Router

provider, storage = Provider("native", version="2.1.0"), Router(module="storage")
provider.include(storage)


@storage.type
class Tier(enum.Enum):
    HOT = "hot"


@storage.type
class Filter(Model):
    key_prefix: str


@storage.type
class Rule(Model):
    max_age: int
    filter: Filter | None = None


class BucketArgs(Model):
    rule: Rule
    tier: Tier = Tier.HOT


@storage.resource
class Bucket(Resource[BucketArgs]):
    def create(self, args):
        return "bucket-id", args


if __name__ == "__main__":
    provider.main()
