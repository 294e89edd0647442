"""`explore`, which runs generated sequences of inputs through the lifecycle checks and reports the shortest failure."""

from __future__ import annotations

import functools
import importlib.util
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from purvey._api.bases import Resource
from purvey._codec.fitting import narrow, part
from purvey._provider import Provider
from purvey._types.shapes import Record, Shape
from purvey._values.model import Asset, ResourceValue, SecretValue, Value
from purvey._values.redaction import MASK
from purvey._values.walk import reveal
from purvey.testing._checks import CHECKS, READS, Life, warn_of_skips
from purvey.testing._leaks import Leaks
from purvey.testing._ledger import Ledger
from purvey.testing._plugin import InputsRefused
from purvey.testing._results import OperationFailed
from purvey.testing._sandbox import Sandbox
from purvey.testing._shrinking import Steps, simpler
from purvey.testing._values import to_properties, to_wire

_MOST_SHRINKS = 300
"""How many sequences may run after the first failure."""
_UNRECORDED = "create failed before it gave an ID, so anything that it had made by then is left behind."
_STOPPED = "explore stopped here, since each further try could leave another object behind."

__tracebackhide__ = True


def explore(
    provider: Provider,
    resource: type[Resource[Any, Any]] | str,
    *,
    parameters: Sequence[str] | None = None,
    config: object = None,
    clients: Mapping[Any, object] | None = None,
    values: Mapping[str, Any] | None = None,
    skip: Collection[str] = (),
    volatile: Collection[str] = (),
    examples: int = 50,
    seed: int = 0,
    reset: Callable[[], object] | None = None,
) -> dict[str, str]:
    """Makes up sequences of inputs for a custom resource, and runs the checks of `check_lifecycle` on each.

    The inputs come from the resource's types and constraints. A sequence mixes creates, updates, refreshes and imports,
    and ends by deleting what it made. `explore` needs Hypothesis, which `pip install hypothesis` or purvey's `explore`
    extra installs.

    **Your handlers really run, with names such as `a` and `a/b`.** Give them a fake or an empty test account. Use
    `values` to narrow each input that names a file, costs money or must match something that exists, as in
    `explore(provider, Site, values={"org": ["acme"], "rules.port": [80, 443]})`.

    A key of `values` is the Python name of an input. A key such as `"rules.port"` names a field of a nested model,
    whether or not that model is in a list. An optional input that you narrow is left out only if you give `None` as one
    of its values.

    `explore` adds one check, named `inputs`. It passes when `read` finds what the inputs asked for. The comparison
    respects `Compare`, `Key` and `Computed`, and leaves out `Unreadable` and `RecordOnly` inputs.

    A failure raises `AssertionError`. The message has the shortest sequence that `explore` found to fail the same
    check, as code that you can paste into a test. The return value and the warning about skipped checks are the same as
    for `check_lifecycle`.

    Args:
        provider: The provider that has the resource.
        resource: The class or token of a custom resource.
        parameters: The arguments of `pulumi package add`, as for `check_lifecycle`.
        config: An instance of the config class, or a dict with Python names as its keys.
        clients: A dict from a client's type to the fake that replaces the client. All sequences share the clients.
        values: A dict from an input to the list of values, or the Hypothesis strategy, to draw that input from.
        skip: The names of the checks to leave out.
        volatile: The Python names of state fields that may differ from one `read` to the next.
        examples: The number of sequences. Each has up to four sets of inputs. Shrinking a failure runs at most 300 more
            sequences.
        seed: The random seed. The same seed gives the same sequences as long as your code and the version of Hypothesis
            stay the same. Try other seeds now and then.
        reset: A function that puts the world back as it was, for a test server that keeps something of a deleted
            object, such as its name. It runs before each sequence and after the last, and takes no arguments.
    """
    if importlib.util.find_spec("hypothesis") is None:
        raise ImportError("explore needs Hypothesis; install it with `pip install hypothesis`")
    from purvey.testing._sequences import generate, sequences
    from purvey.testing._strategies import Inputs

    if type(examples) is not int or examples < 1:
        raise ValueError(f"examples must be a whole number of at least 1, not {examples!r}")
    if reset is not None and (not callable(reset) or inspect.iscoroutinefunction(reset)):
        raise TypeError(
            f"reset must be an ordinary function with no arguments, as in reset=server.clear, not {reset!r}"
        )
    sandbox = Sandbox(provider, config, clients or {}, {}, Ledger(), parameters)
    new_life = functools.partial(Life, sandbox, resource, skip, volatile, (*CHECKS, "inputs"))
    try:
        blank = new_life()
        inputs = Inputs(blank.resource.inputs, values or {})
        trials = _Trials(sandbox, resource, new_life, reset)
        strategy = sequences(blank.resource, inputs, [read for read in READS if read not in blank.skipped])
        failures = filter(None, map(trials.run, generate(strategy, trials.deployable, examples, seed)))
        if failure := next(failures, None):
            failure = trials.shrink(failure, {path.rpartition(".")[2] for path in values or ()})
        if reset:
            reset()
    finally:
        sandbox.close()

    if failure:
        # The suggested test calls check_lifecycle, which has no `inputs` check. Its `preview` and `import` checks make
        # the same comparison, so the test must not skip them.
        needed = {"inputs", *(("preview", "import") if failure.check == "inputs" else ())}
        options = {"skip": [check for check in skip if check not in needed], "volatile": list(volatile)}
        options["parameters"] = list(parameters or ())
        arguments = [f"{name}={value!r}" for name, value in options.items() if value]
        arguments += [f"{name}={name}" for name, value in (("config", config), ("clients", clients)) if value]
        raise AssertionError(_report(failure, sandbox, resource, arguments, {*(values or ())}))
    if trials.skipped is None:
        name = blank.resource.cls.__name__
        raise ValueError(
            f"{name} refused all the inputs that explore made up; narrow them with values={{...}}. "
            f"The last reason was: {trials.refusal}"
        )
    skipped = trials.skipped | {
        f"values[{path!r}]": "explore cannot make up this input, and left it out; give it in values={...}"
        for path in inputs.left_out
    }
    warn_of_skips("explore", blank.resource, skipped, skip)
    return skipped


class _Failure(NamedTuple):
    steps: Steps
    check: str
    message: str
    left_behind: bool


class _Trials:
    """Runs sequences in one shared sandbox. Each sequence leaves the sandbox empty."""

    def __init__(
        self, sandbox: Sandbox, resource: type | str, new_life: Callable[[], Life], reset: Callable[[], object] | None
    ) -> None:
        self._reset = reset
        self._sandbox = sandbox
        self._resource = resource
        self._new_life = new_life
        self._tried: set[str] = set()
        self.refusal = "no value fits a constraint"
        self.skipped: dict[str, str] | None = None
        """The checks that every sequence has skipped, or None before one has passed."""

    def deployable(self, proposed: Steps) -> Steps:
        """Drops the inputs that the provider refuses. A read step is kept only between two sets of inputs."""
        steps: Steps = []
        for step in proposed:
            if self._accepts(step) if isinstance(step, dict) else steps and isinstance(steps[-1], dict):
                steps.append(step)
        return steps[:-1] if steps and isinstance(steps[-1], str) else steps

    def _accepts(self, step: dict[str, Any]) -> bool:
        try:
            self._sandbox.plugin.check(self._sandbox.goal(self._resource, "test", step), {})
        except InputsRefused as refusal:
            self.refusal = str(refusal)
            return False
        except OperationFailed:
            pass  # The provider crashed on these inputs. Keep them, so that running the sequence reports the crash.
        return True

    def run(self, steps: Steps) -> _Failure | None:
        """Runs a sequence, and returns its failure if it has one. A sequence that has run before counts as passed."""
        shape = self._sandbox.definition(self._resource).inputs
        sent = (step if isinstance(step, str) else reveal(to_properties(shape, step)) for step in steps)
        key = "\n".join(_code(shape, step, str) for step in sent)
        if not steps or key in self._tried:
            return None
        self._tried.add(key)
        if self._reset:
            self._reset()
        life = self._new_life()
        try:
            life.run(steps)
        except BaseException as error:
            left = [life.leaks.mask(line) for line in self._sandbox.clean_up()]
            if not life.failed:
                for line in left:
                    error.add_note(line)
                raise
            message = str(error).replace(f" of {len(steps)}", f" of {life.reached}", life.reached < len(steps))
            left += [_UNRECORDED] * self._sandbox.ledger.create_failed
            stuck = not self._reset and (bool(left) or life.failed == "gone")
            return _Failure(steps[: life.reached], life.failed, "\n".join([message, *left, *[_STOPPED] * stuck]), stuck)
        earlier = life.skipped if self.skipped is None else self.skipped
        self.skipped = {check: reason for check, reason in earlier.items() if check in life.skipped}
        return None

    def shrink(self, failure: _Failure, narrowed: Collection[str]) -> _Failure:
        """Looks for a simpler sequence that fails the same check, and repeats with each one that it finds.

        It stops after `_MOST_SHRINKS` sequences, or at a failure that may have left an object behind.
        """
        limit = len(self._tried) + _MOST_SHRINKS
        while not failure.left_behind:
            for steps in simpler(failure.steps, narrowed):
                if len(self._tried) >= limit:
                    return failure
                found = self.run(self.deployable(steps))
                if found and (found.check == failure.check or found.left_behind):
                    failure = found
                    break
            else:
                break
        return failure


def _report(failure: _Failure, sandbox: Sandbox, resource: type | str, arguments: list[str], given: set[str]) -> str:
    """The failure's message, with code that repeats it. Only the secrets that the test gave are masked."""
    leaks, shape = Leaks(), sandbox.definition(resource).inputs
    names = {path.partition(".")[0] for path in given}
    for step in failure.steps:
        if isinstance(step, dict):
            own = {name: value for name, value in step.items() if name in names}
            leaks.learn(shape, to_properties(shape, own), given=True)

    def line(step: dict[str, Any] | str) -> str:
        if isinstance(step, str):
            return repr(step)
        shapes = {name: shape.type.by_name[name].shape for name in step}
        written = {name: to_wire(shapes[name], value) for name, value in step.items()}
        shown = {name: value if name in names else reveal(value) for name, value in written.items()}
        return _braced({name: _code(shapes[name], value, leaks.hide) for name, value in shown.items()})

    subject = repr(resource) if isinstance(resource, str) else resource.__name__
    return "\n".join(
        [
            failure.message,
            "",
            "To repeat it:",
            "",
            "    steps = [",
            *(f"        {line(step)}," for step in failure.steps),
            "    ]",
            f"    check_lifecycle({', '.join(['provider', subject, 'steps', *arguments])})",
        ]
    )


def _code(shape: Shape, value: Value, mask: Callable[[str], str]) -> str:
    """A wire value as a test would write it, with Python's field names and none of the provider's classes."""
    shape = narrow(shape, value)
    match value:
        case SecretValue():
            return f"secret({MASK!r})"
        case ResourceValue():
            return f"Reference({value.urn!r}, {value.id!r})"
        case Asset(text=str(text)):
            return f"Asset(text={mask(text)!r})"
        case dict():
            names = {field.wire: field.name for field in shape.type.fields} if isinstance(shape, Record) else {}
            return _braced({names.get(key, key): _code(part(shape, key), item, mask) for key, item in value.items()})
        case list():
            return f"[{', '.join(_code(part(shape, index), item, mask) for index, item in enumerate(value))}]"
        case str():
            return repr(mask(value))
    return mask(repr(value))


def _braced(items: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{key!r}: {code}" for key, code in items.items()) + "}"
