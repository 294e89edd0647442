"""Defines `Model`, a pydantic model that also accepts Pulumi's types and hides secrets."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Discriminator, GetCoreSchemaHandler
from pydantic_core import CoreSchema, from_json

from purvey import _bridge
from purvey._types import adapters
from purvey._types.annotations import Unsupported, class_scope, inherited_names, mentions, module_names, resolve
from purvey._types.markers import Eventual, Flag, Instead
from purvey._values.model import frozen
from purvey._values.redaction import MASK


class Model(BaseModel):
    """The base class for your args, state, config and results. It is a pydantic `BaseModel`.

    ```python
    from pydantic import Field


    class ServerArgs(Model):
        name: str
        disk_gb: int = Field(10, gt=0, description="The size of the disk.")
        password: Secret[str] | None = None


    assert "hunter2" not in repr(ServerArgs(name="web", password="hunter2"))
    ```

    A field's schema name is its Python name in camelCase, such as `diskGb`, unless you give it a `Field(alias=...)`.
    The field's docstring or its `Field(description=...)` becomes its description in the schema.

    A `Model` differs from a plain `BaseModel` in these ways:

    - Its annotations can use `pulumi.Input`, the classes of Pulumi SDKs, and `typing.TypedDict`.
    - Its repr hides `Secret` fields, and its validation errors show no values.
    - It builds its validator at first use, which keeps a plugin's start fast.
    - `to_remote` and `from_remote` convert it to and from the JSON of the API that you wrap.

    In the API's JSON, a field has its Python name. To choose another spelling for a whole class, pass a function as
    `remote=`, as in `class Rule(Model, remote=to_camel)`. A subclass inherits `remote=`, but a nested model needs its
    own. To choose the spelling of one field, use the `Remote` marker.
    """

    __slots__ = ("__purvey_origin__",)

    model_config = ConfigDict(
        arbitrary_types_allowed=True,
        defer_build=True,
        hide_input_in_errors=True,
        protected_namespaces=(),
        validate_by_name=True,
    )

    __purvey_model__: ClassVar[bool] = True
    __purvey_remote__: ClassVar[Callable[[str], str]] = str

    def to_remote(self) -> dict[str, Any]:
        """Returns this model as the API's JSON.

        ```python
        from pydantic.alias_generators import to_camel


        class Rule(Model, remote=to_camel):
            from_port: int
            note: str | None = None


        assert Rule(from_port=443).to_remote() == {"fromPort": 443}
        ```

        The result leaves out the fields that are `None` or `RecordOnly`. It holds secrets as plain text, and a
        reference to a resource as that resource's ID.

        In a component, an `Output` stays an `Output`, whose value is converted in the same way. So use this method for
        an input of another package that is untyped JSON, such as Helm's `values`. For a typed input, use `to_input`.
        """
        from purvey._codec import api_json

        data: dict[str, Any] = api_json.to_remote(api_json.shape_of(self.__class__), self)
        return data

    @classmethod
    def from_remote(cls, data: Any, /, **extra: Any) -> Self:
        """Makes an instance from the API's JSON.

        ```python
        class RepoState(Model):
            org: str
            name: str


        reply = {"name": "site", "stars": 3}
        assert RepoState.from_remote(reply, org="acme") == RepoState(org="acme", name="site")
        ```

        Keys that the model does not know are ignored. A null or missing key gives `None` or the field's default. A
        number is accepted for a `str` field. Your validators run, but a value of the right type is kept even if it
        breaks a constraint.

        Args:
            data: The parsed JSON.
            **extra: Values for fields that the JSON lacks, by Python name.
        """
        from purvey._codec import api_json

        instance: Self = api_json.from_remote(api_json.shape_of(cls), data, extra)
        return instance

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        fields = type(self).model_fields
        for name, value in super().__repr_args__():
            hidden = name in fields and value is not None and mentions(fields[name].rebuild_annotation(), Flag.SECRET)
            yield name, _Masked() if hidden else value

    def __init_subclass__(cls, *, remote: Callable[[str], str] | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if remote:
            cls.__purvey_remote__ = staticmethod(remote)
        # Resolve each base's forward references in that base's own module, before pydantic copies its fields.
        for base in cls.__bases__:
            if issubclass(base, Model) and not base.__pydantic_fields_complete__:
                base.model_rebuild(raise_errors=False, _types_namespace={})

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler, /) -> CoreSchema:
        if not cls.__pydantic_fields_complete__:
            cls.model_rebuild(raise_errors=False, _types_namespace={})
        if cls.__pydantic_fields_complete__:
            _adapt_fields(cls)
        return handler(source)

    if not TYPE_CHECKING:

        def __init__(self, /, **data: Any) -> None:
            if initialise := _bridge.MODEL_INITIALISER.get():
                initialise(self, data, super().__init__)
            else:
                super().__init__(**data)
                Origin(data).attach(self)

        # Without this flag, pydantic would call `__init__` for every nested model that it validates.
        __init__.__pydantic_base_init__ = True

        @classmethod
        def model_validate(cls, obj: Any, *args: Any, **options: Any) -> Self:
            return _made_from(obj, super().model_validate(obj, *args, **options))

        @classmethod
        def model_validate_strings(cls, obj: Any, **options: Any) -> Self:
            return _made_from(obj, super().model_validate_strings(obj, **options))

        @classmethod
        def model_validate_json(cls, json_data: Any, **options: Any) -> Self:
            made = super().model_validate_json(json_data, **options)
            return _made_from(from_json(json_data), made)

        def __copy__(self) -> Self:
            return Origin.carry(self, super().__copy__())

        def __deepcopy__(self, memo: Any = None) -> Self:
            return Origin.carry(self, super().__deepcopy__(memo))

        @classmethod
        def model_rebuild(
            cls, *, _parent_namespace_depth: int = 2, _types_namespace: Mapping[str, Any] | None = None, **options: Any
        ) -> bool | None:
            if cls.__pydantic_complete__ and not options.get("force"):
                return None
            if _types_namespace is None and _parent_namespace_depth > 0:
                _types_namespace = sys._getframe(_parent_namespace_depth - 1).f_locals
            with adapters.building():
                return super().model_rebuild(
                    _types_namespace={**_borrowed_names(cls), **(_types_namespace or {})}, **options
                )


@frozen()
class Origin:
    """What a model was made from. A component sends that to a child, which runs the validators itself."""

    given: dict[str, Any]
    made: Model | None = None
    """A copy of the model as validation left it, if it was made in a component."""
    by_hand: bool = False
    """Whether a component's code called the model's class."""

    @staticmethod
    def of(value: object) -> "Origin | None":
        return getattr(value, "__purvey_origin__", None) if isinstance(value, Model) else None

    def attach(self, model: Model) -> Model:
        object.__setattr__(model, "__purvey_origin__", self)
        return model

    @staticmethod
    def carry(source: Model, copy: Model) -> Model:
        origin = Origin.of(source)
        return origin.attach(copy) if origin else copy


def _made_from(given: Any, made: Any) -> Any:
    return Origin(dict(given)).attach(made) if type(given) is dict and isinstance(made, Model) else made


class _Masked:
    def __repr__(self) -> str:
        return MASK


def _borrowed_names(cls: type) -> dict[str, Any]:
    """Returns the names that the class's annotations may use but its module lacks.

    They are the names in its bases' modules, and the `Output` and `T` of the forward reference inside `pulumi.Input`.
    """
    own, theirs = module_names(cls.__module__), module_names("pulumi.output")
    return {name: theirs[name] for name in ("Output", "T") if name in theirs and name not in own} | inherited_names(cls)


def _adapt_fields(cls: type[Model]) -> None:
    """Gives a substitute annotation to each field that pydantic would misread, such as one that accepts Outputs."""
    scope = class_scope(cls, {}, {Self: cls})
    for info in cls.model_fields.values():
        try:
            annotation = resolve(info.annotation, scope)
        except Unsupported:
            continue
        own = [item for item in info.metadata if not isinstance(item, Instead)]
        eventual = adapters.may_be_output(annotation) or any(isinstance(item, Eventual) for item in own)
        tagged = info.discriminator or any(isinstance(item, Discriminator) for item in own)
        if eventual or adapters.needs_help(annotation, unions=not tagged):
            info.discriminator = None
            own = [item for item in own if not isinstance(item, Discriminator)]
            info.metadata = [Instead(adapters.validatable(annotation, scope.local)), *own]
            if eventual and own[-1:] != [Eventual.INPUT]:
                info.metadata.append(Eventual.INPUT)
