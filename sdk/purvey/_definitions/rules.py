"""Reports the fields and methods whose names, types, defaults or markers make no sense where they are used."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from purvey._codec.dump import DumpError, static_default
from purvey._codec.matching import readable_twin
from purvey._definitions.model import OUTPUT_ROLES, Function, Use, levels, own_shapes, reachable
from purvey._definitions.names import ENGINE_CONFIG_KEYS
from purvey._errors import suggestion
from purvey._types import adapters, sdks
from purvey._types.annotations import Unsupported
from purvey._types.markers import (
    AutoName,
    Computed,
    DependsOn,
    Enforced,
    Env,
    Key,
    Marker,
    Private,
    RecordOnly,
    Renamed,
    Replace,
    Role,
    Unreadable,
)
from purvey._types.members import Kind, Problems
from purvey._types.shapes import (
    Array,
    Content,
    Field,
    OneOf,
    Primitive,
    Record,
    RecordType,
    ResourceShape,
    Scalar,
    Shape,
)
from purvey._values.paths import wire_name
from purvey_schema.names import python_name

MAX_CHAIN = 400

_RESERVED = {
    Role.INPUT: {"id", "urn"},
    Role.COMPONENT_INPUT: {"urn"},
    Role.OUTPUT: {"id", "urn"},
    Role.COMPONENT_OUTPUT: {"urn"},
    Role.CONFIG: ENGINE_CONFIG_KEYS,
    Role.ARGUMENT: {"opts"},
}
_COMPONENT_ATTRIBUTES = frozenset({"context", "construct", "new", "get_provider", "register_outputs"})
_RENAME = "rename it, or give it another schema name with Field(alias=...)"
_NO_KEY = frozenset({AutoName, Computed, Unreadable, RecordOnly})


def check_uses(uses: Collection[Use], problems: Problems) -> None:
    for use in uses:
        for record in () if use.classic else _records(use.shape):
            if record.kind is Kind.BARE:
                message = "it is a plain class with only annotations; make it a Model, a dataclass or a TypedDict"
                problems.add(record.cls, None, message)
        if isinstance(use.shape, Record):
            for field in use.shape.type.fields:
                _report(field, _top_level_problems(field, use), problems)
            if use.role is Role.COMPONENT_INPUT and not use.classic:
                _check_component_secrets(use.shape, problems)
    _check_chains(uses, problems)
    configs = {use.shape.type for use in uses if use.role is Role.CONFIG and isinstance(use.shape, Record)}
    for record, roles in _roles(uses).items():
        firsts = {python_name(field.wire): field for field in reversed(record.fields)}
        for field in record.fields:
            _report(field, _name_problems(field, firsts[python_name(field.wire)]), problems)
            _report(field, _field_problems(field, roles, record in configs), problems)


def _report(field: Field, messages: Iterable[str], problems: Problems) -> None:
    for message in messages:
        problems.add(field.member.owner, field.name, message)


def _name_problems(field: Field, first: Field) -> Iterator[str]:
    """`first` is the first field of the class that has the same name in generated SDKs."""
    wire = field.wire
    if first is not field:
        yield f"{wire!r} and the name of {first.name} become the same in generated SDKs; {_RENAME}"
    elif wire == "pulumi" or wire.startswith("__"):
        yield f"Pulumi reserves the name {wire!r}; {_RENAME}"
    elif not wire.isprintable() or " " in wire or not re.search("[A-Za-z]", wire):
        yield f"{wire!r} is no valid property name, because a name needs an ASCII letter and no spaces; {_RENAME}"


def _top_level_problems(field: Field, use: Use) -> Iterator[str]:
    if use.is_method:
        if field.wire < "__self__":
            yield f"generated SDKs cannot call a method with an argument that starts with a capital or digit; {_RENAME}"
    elif field.wire in _RESERVED.get(use.role, ()) and not use.classic:
        # Outside config the engine accepts these names. So an author who needs one can choose it with an alias.
        if use.role is Role.CONFIG or not (field.member.alias or (use.role is Role.OUTPUT and field.name == "id")):
            yield f"Pulumi reserves the name {field.wire!r} for {use.role.value}; {_RENAME}"
    elif field.name == "opts" and use.role in (Role.INPUT, Role.COMPONENT_INPUT):
        yield "`.new` takes the resource's options under this name; call it `opts_`"
    elif use.role is Role.COMPONENT_OUTPUT and not use.classic and field.name in _COMPONENT_ATTRIBUTES:
        yield f"Component has an attribute of this name; call it `{field.name}_`"


def _check_chains(uses: Collection[Use], problems: Problems) -> None:
    """Refuses a chain of classes so long that building its validator would overflow the interpreter's stack."""
    heights: dict[RecordType, int] = {}

    def height(record: RecordType, room: int) -> int:
        if record not in heights:
            heights[record] = 0 if room else MAX_CHAIN  # A class that leads back to itself adds nothing more.
            below = (found for field in record.fields for found in levels(field.shape) if isinstance(found, Record))
            for found in below if room else ():
                heights[record] = max(heights[record], height(found.type, room - 1))
            heights[record] += 1
        return heights[record]

    for top in (found.type for use in uses for found in levels(use.shape) if isinstance(found, Record)):
        if height(top, MAX_CHAIN) > MAX_CHAIN:
            message = (
                f"its fields lead through a chain of more than {MAX_CHAIN} classes, which is too deep for pydantic; "
                "declare a field further down as dict[str, Any]"
            )
            problems.add(top.origin, None, message)


def _roles(uses: Collection[Use]) -> dict[RecordType, set[Role]]:
    roles: dict[RecordType, set[Role]] = defaultdict(set)
    for use in uses:
        for record in _records(use.shape):
            roles[record].add(use.role)
    return roles


def _records(shape: Shape) -> Iterator[RecordType]:
    for found in own_shapes(shape):
        if isinstance(found, Record) and (found is shape or not sdks.object_token(found.type.cls)):
            yield found.type


def _field_problems(field: Field, roles: set[Role], is_config: bool) -> Iterator[str]:
    shape = field.shape
    for level in levels(shape):
        if isinstance(level, ResourceShape) and Role.CONFIG in roles:
            yield "config cannot refer to a resource, since the engine sends it as text; take its ID as a str"
        if isinstance(level, Scalar) and level.cls is bytes and _encodes_bytes(field.record.cls):
            yield "purvey does not apply its class's val_json_bytes or ser_json_bytes; use pydantic.Base64Bytes"
        if isinstance(level, Array) and level.unordered and Enforced in level.items[0].markers_below:
            yield "the elements of a set cannot be told apart, so put Enforced() on the set, or use a list with a Key"
        for marker in level.markers:
            applies = roles.intersection(marker.roles)
            if applies and marker.whole_field and level is not shape:
                yield f"{marker} applies to a whole field, not to its elements; move it to the outermost Annotated"
            elif applies and isinstance(marker, Key):
                yield from _key_problems(marker, level)
            elif applies:
                yield from _marker_problems(marker, field, is_config)
    if shape.marker(Private) and not roles <= set(Private.roles):
        yield "a user cannot give a Private field; declare it in a class that only the state uses"
    try:
        if roles - OUTPUT_ROLES:
            static_default(field)
    except DumpError as error:
        default = field.member.info.default
        if isinstance(default, Marker):
            yield default._misplaced("a default")
        else:
            yield f"its default does not fit its type: {error}; change the default or the annotation"
    if field.required and isinstance(shape, Record) and field.record in reachable(shape.type, _required_records):
        yield "it requires a value of its own class, which would nest without end; declare it as `... | None`"


def _encodes_bytes(cls: object) -> bool:
    return any(adapters.config_of(cls).get(option, "utf8") != "utf8" for option in ("val_json_bytes", "ser_json_bytes"))


def _marker_problems(marker: Marker, field: Field, is_config: bool) -> Iterator[str]:
    shape = field.shape
    if isinstance(marker, Computed | Unreadable) and not (shape.nullable or field.member.omittable):
        yield f"with {marker} the value may be missing; declare it as `... | None` and give it the default None"
    if isinstance(marker, Computed | AutoName) and field.has_default and field.member.info.default is not None:
        yield f"{marker} and the default both say what happens when the user omits this input; remove one of them"
    if isinstance(marker, RecordOnly) and not shape.markers_below.isdisjoint({Replace, Enforced}):
        yield (
            "a RecordOnly() input never reaches the server, so it can neither replace nor be enforced; "
            "remove either RecordOnly() or the Replace() and Enforced() markers"
        )
    if isinstance(marker, Enforced) and shape.marker(Unreadable):
        yield "an Unreadable() input cannot be read back, so it cannot be enforced; remove one of the two markers"
    if isinstance(marker, Renamed):
        old, others = wire_name(marker.old), (other for other in field.record.fields if other.name != field.name)
        if old == field.wire:
            yield f"its schema name is {old!r} already, so programs see no rename; remove Renamed({marker.old!r})"
        elif taken := next((other.name for other in others if old in other.names), None):
            yield f"the old name {old!r} belongs to the field {taken}, and cannot mean both; use a Migration instead"
    if isinstance(marker, AutoName):
        if not (isinstance(shape, Primitive) and shape.type == "string"):
            yield "AutoName() makes a str; declare the field as Annotated[str, AutoName()]"
        elif not marker._alphabet or marker.random_length < 1 or (name_limit(field) or 1e9) <= marker.random_length:
            yield "AutoName() needs a charset with letters or digits, and 1 <= random_length < max_length"
    if isinstance(marker, Env):
        if not is_config:
            yield "Env(...) works only on a field of the config class itself, not of a nested class; move it there"
        elif not marker.names:
            yield 'Env() needs the name of an environment variable, as in Env("ACME_TOKEN")'
        if Replace in shape.markers_below:
            yield "a value from Env is never stored, so Replace could not see it change; remove one of them"


def _key_problems(marker: Key, shape: Shape) -> Iterator[str]:
    item = shape.items[0] if isinstance(shape, Array) and not (shape.fixed or shape.unordered) else shape
    members = item.members if isinstance(item, OneOf) else [item]
    records = [member.type for member in members if isinstance(member, Record) and item is not shape]
    if len(records) < len(members) or not marker.fields:
        yield 'Key names fields of the objects in a list, as in Annotated[list[Rule], Key("name")]'
    for record in records:
        for name in marker.fields:
            if (key := record.by_name.get(name)) is None:
                advice = suggestion(name, record.by_name) or "; give the Python name of one of its fields"
                yield f"Key names {name!r}, which is no field of {record.name}{advice}"
            elif key.member.info.default_factory or key.shape.markers_below & _NO_KEY:
                yield (
                    f"Key names {name!r}, but a key has to be given by the user and returned by the server; "
                    "choose a field with no default factory, AutoName, Computed, Unreadable or RecordOnly"
                )


def name_limit(field: Field) -> int | None:
    """The longest automatic name that the marker and the field's own constraints allow."""
    limits = [getattr(item, "max_length", None) for item in getattr(field.shape.annotation, "__metadata__", ())]
    return min(filter(None, limits), default=None)


def _required_records(record: RecordType) -> list[RecordType]:
    return [field.shape.type for field in record.fields if field.required and isinstance(field.shape, Record)]


def _check_component_secrets(inputs: Shape, problems: Problems) -> None:
    """Reports each secret that is not inside an `Input`."""
    plain = reachable(inputs, lambda shape: [part for part in shape.children() if not (part.eventual or part.secret)])
    for field in (field for shape in plain if isinstance(shape, Record) for field in shape.type.fields):
        if _has_plain_secret(field.shape):
            message = "a component gets a secret only as an Output; declare it as Secret[Input[...]]"
            problems.add(field.member.owner, field.name, message)


def _has_plain_secret(shape: Shape) -> bool:
    parts = () if isinstance(shape, Record) else shape.children()
    return not shape.eventual and (shape.secret or any(map(_has_plain_secret, parts)))


def check_resource(inputs: Record, outputs: Record, problems: Problems) -> None:
    """Checks the markers that tie a custom resource's inputs to its outputs."""
    for field in (field for record in _records(outputs) for field in record.fields):
        _report(field, _dependency_problems(field.shape.marker(DependsOn), inputs.type), problems)
    for field in inputs.type.fields:
        if Enforced in field.shape.markers_below and readable_twin(field, outputs) is None:
            message = (
                f"Enforced() compares it with the state, but {outputs.type.name} has no readable field of its name; "
                "add such a field to the state, or remove Enforced()"
            )
            problems.add(field.member.owner, field.name, message)


def _dependency_problems(marker: DependsOn | None, inputs: RecordType) -> Iterator[str]:
    if marker and not marker.inputs:
        yield 'DependsOn() names no input; write DependsOn("host"), or Stable() if the output never changes'
    for name in marker.inputs if marker else ():
        if name not in inputs.by_name:
            advice = suggestion(name, inputs.by_name) or "; give the Python name of an input"
            yield f"DependsOn names {name!r}, which is no field of {inputs.name}{advice}"


def check_method(cls: type, method: Function, taken: Iterable[str], problems: Problems) -> None:
    """`taken` has the schema names of the outputs of `cls`, and those of its earlier methods."""
    cannot, cure = f"generated SDKs cannot call a method named {method.name!r}", "choose another with @method(name=...)"
    if python_name(method.name) in map(python_name, (*taken, "id", "urn", "get", "getProvider")):
        reason = "an output, another method or Pulumi itself has that name"
        problems.add(method.function, None, f"{cannot}, because {reason}; {cure}")
    elif not re.fullmatch(r"[A-Za-z]\w*", method.name, re.ASCII):
        reason = "a name has to start with a letter and use only letters, digits and '_'"
        problems.add(method.function, None, f"{cannot}, because {reason}; {cure}")
    if method.plain and not (method.role is Role.COMPONENT_INPUT and _may_be_plain(method.result)):
        message = (
            "plain=True is for a component's method that returns a model with no Input, Output or Secret; "
            "remove the option, or change the result"
        )
        problems.add(cls, method.attribute, message)


def _may_be_plain(result: Shape | None) -> bool:
    if not isinstance(result, Record) or result.nullable:
        return False
    return not any(shape.eventual or shape.secret for shape in result.descendants())


def check_source(source: Record, problems: Problems) -> None:
    """Checks the model that a `Parameterized` class stores."""
    secret = "a source is stored unencrypted in SDKs and stacks, so it can hold no secret; move it to the config"
    not_data = "a source holds only data, and no asset, archive or resource; read a file's content in `load`"
    if source.secret:
        raise Unsupported(secret)
    for field in (field for shape in source.descendants() if isinstance(shape, Record) for field in shape.type.fields):
        for level in levels(field.shape):
            if level.secret or isinstance(level, Content | ResourceShape):
                problems.add(field.member.owner, field.name, secret if level.secret else not_data)


def check_unused_markers(uses: Collection[Use], problems: Problems) -> None:
    """Reports markers that have no effect. `uses` covers the whole package, because any member may use a marker."""
    roles = _roles(uses)
    # A marker on an inherited field is in use if any subclass has a role for it. So the roles are collected by the
    # class that declares the field.
    declared: dict[object, set[Role]] = defaultdict(set)
    for record, found in roles.items():
        for field in record.fields:
            declared[field.member.owner, field.name] |= found
    for record, found in roles.items():
        for field in (field for field in record.fields if field.member.owner is record.origin):
            for marker in (marker for level in levels(field.shape) for marker in level.markers):
                if declared[field.member.owner, field.name].isdisjoint(marker.roles):
                    meant = " or ".join(role.value for role in marker.roles)
                    used = " or ".join(sorted(role.value for role in found))
                    message = f"{marker} is for {meant}, not {used}; remove it, or move it to such a field"
                    problems.add(field.member.owner, field.name, message)


def check_modules(tokens: dict[object, str], module_format: object, problems: Problems) -> None:
    """Reports module names that Pulumi refuses.

    With a `module_format`, an SDK's modules differ from those in the tokens, so this is left to `purvey check`.
    """
    modules = {token.split(":")[1].lower() for token in tokens.values()}
    for target, token in tokens.items() if not module_format else ():
        _, module, name = token.lower().split(":")
        if module.startswith("index/"):
            problems.add(target, None, "no module can lie below `index`, which is the root; drop 'index/' from module=")
        elif name != "index" and (name if module == "index" else f"{module}/{name}") in modules:
            message = "a module has the same name as this member, which Pulumi refuses; change name= or that module="
            problems.add(target, None, message)


def check_validators(uses: Iterable[Use]) -> None:
    """Has pydantic build every validator, which a running plugin leaves until first use."""
    problems = Problems()
    inputs = (use for use in uses if use.role not in OUTPUT_ROLES)
    records = {shape.type: shape for use in inputs for shape in own_shapes(use.shape) if isinstance(shape, Record)}
    for record, shape in records.items():
        whole = _build_failure(shape) if record.follows_purvey is not None else None
        if whole or record.follows_purvey is None:
            failures = {field: found for field in record.fields if (found := _build_failure(field))}
            for field, failure in failures.items():
                problems.add(field.member.owner, field.name, f"pydantic cannot validate it: {failure}")
            if whole and not failures:
                problems.add(record.cls, None, f"pydantic cannot validate it; try making it a purvey.Model: {whole}")
    problems.raise_if_any()


def _build_failure(part: Shape | Field) -> str | None:
    try:
        return None if part.adapter.pydantic_complete else "an annotation uses a name that is not defined"
    except Exception as error:
        return " ".join(getattr(error, "message", str(error)).split())
