from pydantic import create_model

from purvey import Model, Provider, Resource
from tests.support.plugin import Plugin


def provider_for(args, state=None, **options):
    """A provider whose resource `Thing` echoes its inputs, and the list of what its `create` was given."""
    provider, seen = Provider("t", version="1.0.0"), []

    @provider.resource(**options)
    class Thing(Resource[args, state or args]):
        def create(self, args):
            seen.append(args)
            return "id", args

    return provider, seen


def field_plugin(annotation, default=...):
    provider, seen = provider_for(create_model("Args", __base__=Model, value=(annotation, default)))
    plugin = Plugin(provider, "Thing")
    plugin.seen, plugin.schema = seen, provider.schema()
    return plugin


def input_schema(annotation, default=...):
    return field_plugin(annotation, default).schema["resources"]["t:index:Thing"]["inputProperties"]["value"]


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value
