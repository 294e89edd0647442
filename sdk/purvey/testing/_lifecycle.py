"""`check_lifecycle`, which runs the lifecycle checks on the steps that a test gives."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from purvey._api.bases import Resource
from purvey._provider import Provider
from purvey.testing._checks import Life, warn_of_skips
from purvey.testing._ledger import Ledger
from purvey.testing._sandbox import Sandbox

__tracebackhide__ = True


def check_lifecycle(
    provider: Provider,
    resource: type[Resource[Any, Any]] | str,
    steps: Sequence[object],
    *,
    parameters: Sequence[str] | None = None,
    config: object = None,
    clients: Mapping[Any, object] | None = None,
    skip: Collection[str] = (),
    volatile: Collection[str] = (),
) -> dict[str, str]:
    """Deploys a custom resource with each set of inputs in turn, and checks that it keeps Pulumi's rules.

    ```python
    NOTES: dict[str, "NoteArgs"] = {}


    class NoteArgs(Model):
        topic: Annotated[str, Replace()]
        text: str


    @provider.resource
    class Note(Resource[NoteArgs]):
        def create(self, args: NoteArgs) -> tuple[str, NoteArgs]:
            NOTES[args.topic] = args
            return args.topic, args

        def read(self, id: str, state: NoteArgs | None) -> NoteArgs | None:
            return NOTES.get(id)

        def update(self, id: str, args: NoteArgs, state: NoteArgs) -> NoteArgs:
            NOTES[id] = args
            return args

        def delete(self, id: str, state: NoteArgs) -> None:
            NOTES.pop(id, None)


    def test_note():
        steps = [NoteArgs(topic="tea", text="one"), "refresh", {"topic": "tea", "text": "two"}]
        check_lifecycle(provider, Note, steps)
    ```

    A step is an instance of the args model, or a dict with Python names as its keys. A dict may leave out `AutoName`
    fields and may hold `secret(...)` values. A step can also be `"refresh"` or `"import"`. The next step then starts
    from what that command would have recorded.

    The checks are named `validators`, `preview`, `update`, `second-up`, `refresh`, `import`, `gone`, `second-delete`
    and `secrets`. The first check that fails raises `AssertionError`. The message gives the step, the check and a diff,
    with secrets masked.

    The function deletes the resource at the end, even after a failure. The error lists anything that could not be
    deleted.

    The return value is a dict from the name of each skipped check to the reason. For example, `refresh` is skipped for
    a resource that has no `read`. Skipped checks that `skip` does not name also cause a `UserWarning`.

    Args:
        provider: The provider that has the resource.
        resource: The class or token of a custom resource.
        steps: The resource's successive inputs. The first step must be a set of inputs.
        parameters: The arguments of `pulumi package add`, to test the package that a parameterized plugin makes from
            them. Give `resource` as a token.
        config: An instance of the config class, or a dict with Python names as its keys.
        clients: A dict from a client's type to the fake that replaces the client.
        skip: The names of the checks to leave out.
        volatile: The Python names of state fields that may differ from one `read` to the next, such as an uptime.
    """
    if isinstance(steps, Mapping) or not isinstance(steps, Sequence) or not steps:
        raise ValueError("steps must be a list of the resource's successive inputs, with at least one")
    # These two lines can be outside the `try`, since nothing needs closing until a handler has run.
    sandbox = Sandbox(provider, config, clients or {}, {}, Ledger(), parameters)
    life = Life(sandbox, resource, skip, volatile)
    try:
        life.run(steps)
    except BaseException as error:
        for line in sandbox.close():
            error.add_note(life.leaks.mask(line))
        raise
    sandbox.close()
    warn_of_skips("check_lifecycle", life.resource, life.skipped, skip)
    return life.skipped
