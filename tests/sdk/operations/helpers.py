from purvey import Provider, Resource
from tests.support.plugin import Plugin


def serve(args, state=None, /, *, options=None, **handlers):
    """A plugin whose resource has these handlers. By default `create` and `update` echo, and None leaves one out."""

    def echo(args):
        return (state or args.__class__)(**(args if isinstance(args, dict) else vars(args)))

    defaults = {"create": lambda self, args: ("id", echo(args)), "update": lambda self, id, args, state: echo(args)}
    provider = Provider("t", version="1.0.0")

    class Base(Resource[args, state or args]): ...

    methods = {name: handler for name, handler in (defaults | handlers).items() if handler is not None}
    provider.resource(**(options or {}))(type("Thing", (Base,), methods))
    return Plugin(provider, "Thing")
