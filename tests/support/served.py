import itertools

from purvey import Provider, Resource
from purvey.testing import Harness


class Served:
    """A harness around one resource, which is kept in the dict `held`. `server` makes its state from its inputs."""

    def __init__(self, args, state=None, server=None, *, saved=None, held=None, options=None, **handlers):
        state, numbers = state or args, itertools.count(1)
        server = server or (lambda given: state.model_construct(**dict(given)))
        self.held = held = {} if held is None else held
        self.calls = calls = []

        class Base(Resource[args, state]):
            def create(self, args):
                calls.append("create")
                id = f"t{next(numbers)}"
                held[id] = server(args)
                return id, held[id]

            def read(self, id, state):
                return held.get(id)

            def update(self, id, args, state):
                calls.append("update")
                held[id] = server(args)
                return held[id]

            def delete(self, id, state):
                held.pop(id, None)

        self.provider = Provider("t", version="1.0.0")
        self.cls = self.provider.resource(**options or {})(type("Thing", (Base,), handlers))
        self.provider.schema()
        self.harness = Harness(self.provider, saved=saved)

    def __getattr__(self, name):
        return lambda *arguments, **options: getattr(self.harness, name)(self.cls, *arguments, **options)

    def edit(self, **fields):
        self.held["t1"] = self.held["t1"].model_copy(update=fields)


def warnings_of(step):
    return " | ".join(line.message for line in step.logs if line.level == "warning")
