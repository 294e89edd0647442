"""`check_upgrade`, which previews a stack that an earlier release saved, against today's code."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from purvey._codec.fitting import map_parts
from purvey._codec.renames import moved
from purvey._definitions.model import ComponentResource, CustomResource
from purvey._definitions.names import ENGINE_CONFIG_KEYS
from purvey._errors import suggestion
from purvey._provider import Provider
from purvey._types.shapes import ANY, Record, Shape
from purvey._values.model import Properties, Value
from purvey._values.paths import wire_name
from purvey._values.walk import entries, unwrap
from purvey.testing import _saved
from purvey.testing._harness import Harness
from purvey.testing._ledger import Entry, in_order
from purvey.testing._replay import Replay, as_declared, without_defaults
from purvey.testing._results import OperationFailed, Step
from purvey.testing._steps import all_steps
from purvey.testing._stubs import Stub
from purvey.testing._values import to_properties, unmarked

_PROVIDER = "pulumi:providers:"
_Edits = Mapping[str, Mapping[str, Any]]

__tracebackhide__ = True


def check_upgrade(
    provider: Provider,
    saved: str | os.PathLike[str],
    *,
    edits: Mapping[str, Mapping[str, Any]] | None = None,
    allow: Collection[str] = (),
    refresh: bool = False,
    config: object = None,
    clients: Mapping[Any, object] | None = None,
    stubs: Mapping[Any, Stub] | None = None,
    stack_config: Mapping[str, object] | None = None,
) -> list[Step]:
    """Checks that today's code would replace, delete and refuse nothing in a stack that an earlier release saved.

    ```python
    class NoteArgs(Model):
        topic: Annotated[str, Replace()]


    @provider.resource
    class Note(Resource[NoteArgs]):
        def create(self, args: NoteArgs) -> tuple[str, NoteArgs]:
            return args.topic, args


    def test_stacks_of_1_0(tmp_path):
        with Harness(provider) as harness:  # Do this once, with the release, and commit the file.
            harness.up(Note, {"topic": "tea"})
            harness.save(tmp_path / "1.0.0.json")

        assert [step.action for step in check_upgrade(provider, tmp_path / "1.0.0.json")] == ["same"]
    ```

    It declares each of the provider's saved resources and components again, from its recorded inputs, and previews.
    Nothing is created, updated or deleted. One `AssertionError` names each resource that would be replaced, deleted or
    refused, or that could not be checked, with the cause and the cure. Otherwise the result is the `Step` of each
    resource, with every parent before its children.

    Args:
        provider: The provider as it is today.
        saved: A file that `Harness.save` or `pulumi stack export --show-secrets` wrote.
        edits: By a resource's name, the inputs that your release notes tell users to change, with Python names as
            their keys. `None` removes an input. For a component whose inputs the stack does not have, give them all.
        allow: The names of the resources that may be replaced or deleted. A child needs its own name here.
        refresh: Whether to call `read` for each object first. The steps then also show an input that the object does
            not have, such as a new one with a default.
        config: As for `Harness`. The default is the provider's config in `saved`, which an export has.
        clients: As for `Harness`.
        stubs: As for `Harness`.
        stack_config: As for `Harness`.
    """
    if isinstance(allow, str):
        raise TypeError(f"allow takes a list of names, as in allow=[{allow!r}]")
    edits = edits or {}
    if not all(isinstance(inputs, Mapping) for inputs in edits.values()):
        raise TypeError('edits takes a dict of inputs for each name, as in edits={"store": {"owner": "ann"}}')
    if config is None and isinstance(provider, Provider):
        config = _saved_config(provider, Path(saved), edits)
    try:
        harness = _Upgrade(
            provider, saved=saved, config=config, clients=clients, stubs=stubs, stack_config=stack_config
        )
    except OperationFailed as failure:
        raise AssertionError(f"the provider could not be set up for the stack in {saved}: {failure}") from None
    with harness:
        run = harness.replay(edits, allow, refresh=refresh)
        if not run.checked:
            raise AssertionError(f"{saved} has nothing of {run.plugin.package.metadata.name}, so nothing was checked")
        if lines := [f"- {entry.name} ({entry.type}) {said}" for entry, said in run.problems(allow)]:
            raise AssertionError("\n".join([f"this release would not keep the stack in {saved} as it is:", *lines]))
        return all_steps(run)


def _saved_config(provider: Provider, file: Path, edits: _Edits) -> Properties | None:
    """The config of the stack's default provider, or else of its first."""
    config = provider._package().config
    found = [entry for entry in _saved.read(file).entries.values() if entry.type == _PROVIDER + provider.name]
    entry = min(found, key=lambda entry: not entry.name.startswith("default"), default=None)
    return _edited(config.shape, _settings(entry), edits.get(entry.name)) if config and entry else None


def _settings(provider: Entry) -> Properties:
    return {key: value for key, value in unmarked(provider.inputs).items() if key not in ENGINE_CONFIG_KEYS}


def _edited(shape: Shape, inputs: Properties, edits: Mapping[str, Any] | None) -> Properties:
    if not edits:
        return inputs
    fields = shape.type.by_name if isinstance(shape, Record) else {}
    names = {key: fields[key].wire if key in fields else wire_name(key) for key in edits}
    given = moved(shape, {names.get(key, key): value for key, value in to_properties(shape, edits).items()})
    removed = moved(shape, {names[key]: None for key, value in edits.items() if value is None})
    return {key: value for key, value in moved(shape, inputs).items() if key not in removed} | given


def _as_given(shape: Shape, value: Value) -> Value:
    """A component's recorded input without the secret marks that the record has put on plain fields."""
    if shape.eventual or shape.secret:
        return value
    return map_parts(shape, unwrap(value), lambda inner, item, _: _as_given(inner, item))


class _Upgrade(Harness):
    """Stands in for the program that made the saved stack."""

    def replay(self, edits: _Edits, allow: Collection[str], *, refresh: bool) -> Replay:
        sandbox, ledger = self._sandbox, self._ledger
        for urn, entry in ledger.entries.items():
            if entry.type.startswith(_PROVIDER):
                ledger.entries[urn] = replace(entry, inputs=_settings(entry))
            elif not sandbox.stubs.is_own(entry.type):
                ledger.entries[urn] = replace(entry, inputs=entries(without_defaults(entry.inputs)))
        declared = list(self._declared())
        for name in sorted(edits.keys() - {entry.name for entry in declared}):
            known = sorted(entry.name for entry in declared)
            hint = suggestion(name, known) or f"; it declares: {', '.join(known) or 'nothing'}"
            raise ValueError(f"edits names {name!r}, which the stack's program does not declare itself{hint}")
        gone = self._refresh() if refresh else {}
        run = Replay(sandbox.plugin, sandbox.stubs, ledger)
        run.troubles |= gone
        with suppress(OperationFailed), self._monitor(run) as monitor:
            for entry in declared:
                if entry.urn in run.events:  # A component has declared it, as a resource with no parent.
                    continue
                definition = self._definition(entry)
                with run.declaring(entry, monitor.failures):
                    if entry.type.startswith(_PROVIDER):
                        self._check_provider(run, entry, edits.get(entry.name))
                    elif definition is None:
                        run.drop(entry)
                    elif goal := self._goal(run, entry, definition, edits.get(entry.name)):
                        self._meet(goal.inputs)
                        run.register(goal) if goal.custom else monitor.construct(goal)
        return run

    def _definition(self, entry: Entry) -> CustomResource | ComponentResource | None:
        known = self._sandbox.package.whole().resources.values()
        token = entry.declared_as or entry.type
        found = [it for it in known if it.token == token] or [it for it in known if token in it.aliases]
        if not found and not entry.custom:
            # An ordinary ComponentResource registers itself under a token of its own choice.
            classic = (it for it in known if isinstance(it, ComponentResource) and it.classic)
            found = [it for it in classic if it.token.rpartition(":")[2] == token.rpartition(":")[2]]
        return found[0] if found else None

    def _declared(self) -> Iterator[Entry]:
        """The provider's entries that lie below none of its components, and so come from the program."""
        below: set[str] = set()
        own = _PROVIDER + self._sandbox.package.metadata.name
        for entry in in_order(self._ledger.entries.values()):
            if entry.parent in below:
                below.add(entry.urn)
            elif entry.external or not entry.origin:
                continue
            elif entry.type == own or self._sandbox.stubs.is_own(entry.type) or self._definition(entry):
                below |= set() if entry.custom else {entry.urn}
                yield entry

    def _refresh(self) -> dict[str, tuple[Entry, str]]:
        troubles = {}
        for entry in in_order(self._ledger.entries.values()):
            if entry.custom and not self._sandbox.stubs.covers(entry.type) and self._definition(entry):
                try:
                    fresh = self._sandbox.plugin.read(entry)
                except OperationFailed as failure:
                    troubles[entry.urn] = entry, f"would be refused by a refresh: {failure}"
                    continue
                if fresh is None:
                    cure = "If the object exists, `read` has to find it by the ID and the state that the stack holds"
                    troubles[entry.urn] = entry, f"would be deleted from the stack, since `read` finds nothing. {cure}"
                else:
                    self._ledger.entries[entry.urn] = replace(fresh, declared=as_declared(entry))
        return troubles

    def _check_provider(self, run: Replay, entry: Entry, edits: Mapping[str, Any] | None) -> None:
        config = self._sandbox.package.config
        news = _edited(config.shape if config else ANY, _settings(entry), edits)
        if keys := self._sandbox.plugin.config_replaces(entry.urn, _settings(entry), news):
            run.doomed[entry.urn] = entry, f"would be replaced with all its resources, because of {', '.join(keys)}"

    def _goal(
        self, run: Replay, entry: Entry, definition: CustomResource | ComponentResource, edits: Mapping[str, Any] | None
    ) -> Entry | None:
        inputs, parent = as_declared(entry), run.current(entry.parent)
        if not (entry.custom or inputs) and entry.declared is None and edits is None and definition.inputs.type.fields:
            cure = f"Give all of them, as in edits={{{entry.name!r}: {{...}}}}, or an empty dict if it had none"
            run.skip(entry, f"was not checked, nor were its children, since the stack does not have its inputs. {cure}")
            return None
        if entry.custom != isinstance(definition, CustomResource):
            run.skip(entry, "would be refused: a resource cannot become a component, nor the reverse. Use a new name")
            return None
        urn = self._ledger.urn(definition.token, entry.name, parent)
        aliases = [self._ledger.urn(token, entry.name, parent) for token in definition.aliases]
        # A renamed parent gives its children an alias.
        aliases += [entry.urn] if parent != entry.parent else []
        if entry.declared is None:  # The stack may hold a `Renamed` input under several names.
            inputs = moved(definition.inputs, inputs) | moved(definition.inputs, run.stale_inputs(entry))
            inputs = inputs if entry.custom else entries(_as_given(definition.inputs, inputs))
        inputs = _edited(definition.inputs, inputs, edits)
        needs = [run.current(needed) for needed in entry.dependencies]
        return Entry(
            urn, entry.custom, inputs, parent=parent, dependencies=needs, options=entry.options, aliases=aliases
        )
