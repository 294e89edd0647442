"""The preview behind `check_upgrade`, which goes on after a failure and says what would harm each resource."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from purvey._codec.fitting import fits, is_container_for, map_parts, narrow, part, undeclared
from purvey._errors import ProviderError
from purvey._operations import stored
from purvey._operations.handlers import id_parts
from purvey._runtime.operation import Operation
from purvey._types.shapes import ANY, Map, Record, Shape
from purvey._values import paths
from purvey._values.model import UNKNOWN, Properties, Value
from purvey._values.paths import WILDCARD, Path, parse_urn
from purvey._values.walk import elements, entries, equal, reveal, steps, unwrap
from purvey.testing._engine_run import EngineRun
from purvey.testing._ledger import Entry, Event, Ledger
from purvey.testing._plugin import InputsRefused, Plugin
from purvey.testing._results import OperationFailed
from purvey.testing._stubs import Stubs
from purvey.testing._values import unmarked

_ALLOW = "If that is meant, say so in the release notes and list it in allow"


def as_declared(entry: Entry) -> Properties:
    """The inputs that the program gave. An export has them only as Check returned them."""
    if entry.declared is not None:
        return entry.declared

    def listed(values: Properties, mark: str) -> set[str]:
        return {str(text) for text in elements(reveal(values.get(mark)))} - {WILDCARD}

    dropped = listed(entry.inputs, stored.CARRIED) & listed(entry.outputs, stored.DROPPED)
    inputs, given = unmarked(entry.inputs), entry.input_dependencies
    # The engine lists the dependencies of each input that the program gave, until a refresh drops the empty lists.
    if entry.custom and not all(given.values()):
        inputs = {key: value for key, value in inputs.items() if key in given}
    return stored.Inputs(inputs).without(listed(entry.inputs, stored.GENERATED) | dropped).values


def without_defaults(value: Value) -> Value:
    """Another package's stored inputs without what its Check added, which Terraform's bridge lists in `__defaults`."""
    value = map_parts(ANY, value, lambda _, item, __: without_defaults(item))
    if type(value) is not dict:
        return value
    added = elements(reveal(value.get("__defaults")))
    return {key: item for key, item in unmarked(value).items() if key not in added}


class Replay(EngineRun):
    has_real_outputs = True

    def __init__(self, plugin: Plugin, stubs: Stubs, ledger: Ledger) -> None:
        super().__init__(plugin, stubs, ledger, preview=True, owner="the program")
        self.checked = False
        self.troubles: dict[str, tuple[Entry, str]] = {}
        """By URN, each resource that is refused or could not be checked, with the words for that."""
        self.doomed: dict[str, tuple[Entry, str]] = {}
        """The same for the resources that would be replaced or deleted, which a test can allow."""
        self._components: list[str] = []
        self._in_component = False
        self._opaque: set[str] = set()
        """The stubbed components, whose children only their own provider knows."""
        self._skipped: set[str] = set()
        self._children: set[str] = set()
        """The saved descendants of the components."""

    def current(self, urn: str) -> str:
        """The URN that a saved resource has in this run."""
        urn = self.successors.get(urn, urn)
        return next((new for new, former in self.formers.items() if former == urn), urn)

    @contextmanager
    def declaring(self, entry: Entry, failures: list[Exception]) -> Iterator[None]:
        """Surrounds the declaration of one of the program's resources. `failures` are those of the monitor."""
        self._in_component = not entry.custom
        if not entry.custom and entry.urn in self.ledger.entries:
            self._children |= {child.urn for child in self.ledger.family(entry.urn)}
        self.checked |= not entry.type.startswith("pulumi:providers:")
        try:
            yield
            if failures:
                raise OperationFailed
        except OperationFailed as failure:
            self.skip(entry, _refusal(failures[0] if failures else failure))
        else:
            self._components += [] if entry.custom else [entry.urn]
        failures.clear()
        if entry.custom:  # A component may yet turn out to declare it, as a resource that has no parent.
            self._claimed.discard(entry.urn)

    def skip(self, entry: Entry, words: str) -> None:
        self.troubles[entry.urn] = entry, words
        self._skipped.add(entry.urn)

    def drop(self, entry: Entry) -> None:
        cure = f"If it has a new name, give it aliases=[{entry.type!r}]"
        self.doomed[entry.urn] = entry, f"would be deleted, since the provider no longer has its type. {cure}"

    def register(self, goal: Entry) -> Entry:
        try:
            return super().register(goal)
        except OperationFailed as failure:
            old = self.old(goal.urn)
            if old is None or not goal.custom or not self._in_component:
                raise
            self.troubles[goal.urn] = goal, _refusal(failure, child=True)
            return self.record(Event("same", replace(old, urn=goal.urn)))

    def keep_below(self, urn: str) -> None:
        super().keep_below(urn)
        self._opaque.add(urn)

    def old(self, urn: str) -> Entry | None:
        return self.ledger.entries.get(self.formers.get(urn, urn))

    def problems(self, allow: Collection[str]) -> Iterator[tuple[Entry, str]]:
        """Ends the run, and yields each resource that it would harm, with the cause and the cure."""
        for urn, event in list(self.events.items()):
            if (
                (old := self.old(urn))
                and (old.custom or event.entry.custom or urn in self._opaque)
                and not (old.external or urn in self.troubles)
            ):
                self._judge(old, event)
        for urn in self._components:
            if (root := self.successors.get(urn, urn)) not in self._skipped:
                for entry in self.ledger.family(root):
                    self._delete_if_left(entry)
        for entry in list(self.ledger.entries.values()) if not self._skipped else ():
            if not (entry.origin or entry.type.startswith("pulumi:providers:")):  # Components have shared it.
                self._delete_if_left(entry)
        yield from self.troubles.values()
        for urn, (entry, words) in self.doomed.items():
            former = self.old(urn) or entry
            if entry.name not in allow and former.name not in allow:
                yield entry, f"{words}. {_ALLOW}"

    def _judge(self, old: Entry, event: Event) -> None:
        new, foreign = event.entry, self.stubs.covers(event.entry.type)
        changed = ", ".join(sorted(path for path, replaces in event.changes.items() if replaces or foreign))
        unsure = "Keep it as it was, or try `pulumi preview`"
        if option := self.forcing_option(old, new):
            self.doomed[new.urn] = new, f"would be replaced, because of its option {option}"
        elif new.import_id and new.import_id != (old.import_id or old.id):
            self.doomed[new.urn] = new, "would be replaced, because its option import_ names another ID"
        elif old.custom != new.custom or (foreign and _package(old) != _package(new)):
            self.doomed[new.urn] = new, f"may be replaced, because it was a {old.type}. {unsure}"
        elif event.action == "replace":
            cause = f"{changed} would change" if changed else "it is incomplete"
            cure = "Keep the old value or default, or convert the stored value with a Migration"
            if self.stale_inputs(old):
                cure = "The program takes that from another resource's output, which would change first"
            self.doomed[new.urn] = new, f"would be replaced, because {cause}. {cure}"
        elif foreign and changed:
            cause = f"{changed} would change, and only its own provider knows what that takes"
            self.doomed[new.urn] = new, f"may be replaced: {cause}. Keep the old value, or try `pulumi preview`"
        elif change := self._provider_change(old, new):
            self.doomed[new.urn] = new, f"may be replaced, because {change}. {unsure}"
        elif not foreign and (words := self._unreadable(replace(old, urn=new.urn))):
            self.troubles[new.urn] = new, f"would be refused by its next refresh, update or delete: {words}"

    def _provider_change(self, old: Entry, new: Entry) -> str | None:
        """What happens to a resource's provider, if a component declares it. The program's own are not handed on."""
        had, has = (entry.provider.rpartition("::")[0] for entry in (old, new))
        if has in self.events and self.current(had) != has:
            return f"it moves to the provider {parse_urn(has).name!r}"
        if has in self.events and has in self.doomed:
            return f"its provider {parse_urn(has).name!r} may be"
        left = has not in self.events and had in self._children
        return f"it leaves the provider {parse_urn(had).name!r}" if left else None

    def stale_inputs(self, entry: Entry) -> Properties:
        """An unknown for each input that the program made from an output which this run changes."""

        def is_stale(value: Value, urn: str) -> bool:
            old, event = self.ledger.entries.get(urn), self.events.get(self.current(urn))
            if not (old and event) or (old.custom and event.action != "replace"):
                return False
            was, now = (unmarked(it.outputs) | {"id": it.id} for it in (old, event.entry))
            if old.custom:
                now["id"] = UNKNOWN
            lost = [item for key, item in was.items() if not equal(item, now.get(key))]
            is_lost, is_kept = (any(equal(value, item) for item in items) for items in (lost, was.values()))
            return bool(lost) and (is_lost or not is_kept)

        needs = entry.input_dependencies
        return {k: UNKNOWN for k, v in entry.inputs.items() if any(is_stale(v, urn) for urn in needs.get(k) or ())}

    def _unreadable(self, old: Entry) -> str | None:
        """Why the handlers could not use the stored ID or state. A preview alone need not show that."""
        resource = self.plugin.package.resource(old.type)
        operation = Operation(self.plugin.instance, old.urn)
        with operation:
            try:
                opened = stored.open_stored(operation, resource, old.id, old.inputs, old.outputs)
                if not opened.incomplete:
                    id_parts(resource, opened.id, opened.outputs, {})
            except ProviderError as error:
                return f"{operation.secrets.mask(str(error))}. Keep the id= template that made the stack's IDs"
        misfits = [] if opened.incomplete else sorted({*map(paths.render, _misfits(resource.outputs, opened.outputs))})
        cure = "Mark a field that has a new name with Renamed(...), or convert the state with a Migration"
        return f"its stored state has no usable value for {', '.join(misfits)}. {cure}" if misfits else None

    def _delete_if_left(self, entry: Entry) -> None:
        if entry.urn in self._claimed or entry.urn in self.events:
            return
        self._forget(entry)
        # A component stands for its children if the stack has none of them, as when a stub stood in for it.
        if not entry.external and (entry.custom or len(self.ledger.family(entry.urn)) == 1):
            created = (it.entry for it in self.events.values() if it.action == "create" and it.entry.type == entry.type)
            heir = next((f"If {new.name!r} takes its place, give that" for new in created), "If it has moved, give it")
            parent = entry.parent and self.plugin.package.find(parse_urn(entry.parent).type)
            cure = f"{heir} an alias for {entry.name!r} in its options, or use state_migrations"
            cure += ". No method is called here, so this also goes for a method's child" * bool(
                parent and parent.methods
            )
            self.doomed[entry.urn] = entry, f"would be deleted, since its component no longer declares it. {cure}"


def _package(entry: Entry) -> str:
    return entry.type.partition(":")[0]


def _refusal(failure: Exception, *, child: bool = False) -> str:
    cure = "Mend the provider's code, which has to accept what its earlier releases stored"
    if isinstance(failure, InputsRefused) and not child:
        cure = (
            "If an input has a new name, mark it with Renamed(...). If users have to change it, say so in the release "
            "notes and give the change in edits"
        )
    return f"would be refused: {str(failure).rstrip('.')}. {cure}".replace("\n", "\n    ")


def _misfits(shape: Shape, value: Value, path: Path = ()) -> Iterator[Path]:
    """The paths at which a state has a value of another type, or lacks a required one but has a stray key."""
    member, inner = narrow(shape, value), unwrap(value)
    if not is_container_for(member, inner):
        yield from [path] if inner is not None and not fits(shape, value) else ()
        return
    if isinstance(member, Record) and any(len(stray) == 1 for stray in undeclared(member, inner)):
        missing = (f for f in member.type.fields if f.required and entries(inner).get(f.wire) is None)
        yield from ((*path, field.wire) for field in missing if path or field.name != "id")
    for step, item in steps(inner):
        # The keys of a map may be secret.
        yield from _misfits(part(member, step), item, (*path, WILDCARD if isinstance(member, Map) else step))
