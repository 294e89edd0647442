"""Models a Pulumi package schema as typed data, in the same structure as the document.

`parse(document).to_document()` loses nothing. Only JSON types are enforced here. `purvey_schema.check` applies the
rules from `spelling` that the annotations carry, and checks that the values make sense. `purvey_schema.index` works out
what the values mean.
"""

from __future__ import annotations

from functools import cache
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from purvey_schema.spelling import Base64, ExactVersion, Language, Name, Namespace, Needed, Token, Version

_T = TypeVar("_T")
Scalar: TypeAlias = bool | int | float | str
# These use factories, because pydantic is slow to copy a literal default.
_List: TypeAlias = Annotated[list[_T], Field(default_factory=list)]
_Map: TypeAlias = Annotated[dict[str, _T], Field(default_factory=dict)]
_Members: TypeAlias = Annotated[dict[Token, _T], Field(default_factory=dict)]


class Node(BaseModel):
    """A JSON object. A key that is absent or null leaves its field at the default."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True, frozen=True, defer_build=True)

    unread: dict[str, Any] | None = None
    """The entries that Pulumi ignores: unknown keys and nulls."""

    @model_validator(mode="before")
    @classmethod
    def _set_aside_unread(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = known_keys(cls)
        if data.keys() <= known.keys() and None not in data.values():
            return data
        unread = {key: value for key, value in data.items() if value is None or key not in known}
        return {key: value for key, value in data.items() if key not in unread} | {"unread": unread}

    def to_document(self) -> dict[str, Any]:
        """Return the JSON value that this was read from."""
        given = self.model_fields_set
        fields = {key: _plain(getattr(self, name)) for key, name in known_keys(type(self)).items() if name in given}
        return fields | (self.unread or {})


@cache
def known_keys(cls: type[Node]) -> dict[str, str]:
    """Map each key that Pulumi reads in such an object to its field."""
    return {field.alias or name: name for name, field in cls.model_fields.items() if name != "unread"}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.to_document() if isinstance(value, Node) else value


class Discriminator(Node):
    property_name: str = ""
    mapping: _Map[str]


class TypeSpec(Node):
    type: str = ""
    ref: str = Field(default="", alias="$ref")
    items: TypeSpec | None = None
    additional_properties: TypeSpec | None = None
    one_of: list[TypeSpec] | None = None
    discriminator: Discriminator | None = None
    plain: bool = False


class DefaultInfo(Node):
    environment: _List[str]
    language: _Map[Any]


class Property(TypeSpec):
    description: str = ""
    const: Scalar | None = None
    default: Scalar | None = None
    default_info: DefaultInfo | None = None
    deprecation_message: str = ""
    secret: bool = False
    replace_on_changes: bool = False
    will_replace_on_changes: bool = False
    language: dict[str, Any] | None = None


class Definition(Node):
    """What types, resources and functions have in common."""

    description: str = ""
    is_overlay: bool = False
    overlay_supported_languages: _List[Language]
    language: _Map[Any]


class ObjectSpec(Definition):
    type: str = ""
    properties: _Map[Property]
    required: _List[str]
    plain: _List[str]
    """Pulumi rejects this list. It is read so that `check` can report it."""


class EnumValue(Node):
    name: str = ""
    value: Annotated[Scalar | None, Needed] = None
    description: str = ""
    deprecation_message: str = ""

    @property
    def constant(self) -> str:
        """The text from which SDKs name this value's constant. Pulumi treats 1 and 1.0 as the same number."""
        return self.name or str(self.value).removesuffix(".0" if isinstance(self.value, float) else "")


class NamedType(ObjectSpec):
    """An entry of `types`: an object if `type` says so, and otherwise an enum."""

    enum: _List[EnumValue]


class Alias(Node):
    type: str = ""


class Resource(ObjectSpec):
    """A resource, component or provider. `properties` and `required` describe its outputs."""

    input_properties: _Map[Property]
    required_inputs: _List[str]
    plain_inputs: _List[str]
    """Pulumi rejects this list. It is read so that `check` can report it."""
    state_inputs: ObjectSpec | None = None
    list_inputs: ObjectSpec | None = None
    aliases: _List[Alias | str]
    deprecation_message: str = ""
    is_component: bool = False
    methods: _Map[str]

    @property
    def alias_tokens(self) -> list[str]:
        return [alias if isinstance(alias, str) else alias.type for alias in self.aliases]


class Outputs(TypeSpec, Definition):
    """A function's result: an inline object if it has `properties`, and otherwise a type."""

    properties: dict[str, Property] | None = None
    required: _List[str]


class Function(Definition):
    inputs: ObjectSpec | None = None
    multi_argument_inputs: _List[str]
    outputs: Outputs | None = None
    plain: bool = True
    deprecation_message: str = ""


class Config(Node):
    variables: _Map[Property]
    required: _List[str] = Field(alias="defaults")
    """The names of the required variables. The schema's key for them is `defaults`."""


class Meta(Node):
    module_format: str = ""
    support_pack: bool = False


class Plugin(Node):
    name: Annotated[Name, Needed] = ""
    version: Annotated[ExactVersion, Needed] = ""


class Parameterization(Node):
    base_provider: Annotated[Plugin | None, Needed] = None
    parameter: Base64 = ""


class BaseParameterization(Node):
    base_plugin: Annotated[Plugin | None, Needed] = None
    parameter: Base64 = ""


class ExtendedProvider(Plugin):
    parameterization: BaseParameterization | None = None


class ExtensionParameterization(Node):
    base_provider: Annotated[ExtendedProvider | None, Needed] = None
    parameter: Base64 = ""


class DependencyParameterization(Plugin):
    value: Base64 = ""


class Dependency(Plugin):
    version: Version = ""
    download_url: str = Field(default="", alias="downloadURL")
    parameterization: DependencyParameterization | None = None


class Package(Node):
    name: Annotated[Name, Needed] = ""
    display_name: str = ""
    version: Version = ""
    namespace: Namespace = ""
    description: str = ""
    keywords: _List[str]
    homepage: str = ""
    license: str = ""
    attribution: str = ""
    repository: str = ""
    logo_url: str = ""
    publisher: str = ""
    plugin_download_url: str = Field(default="", alias="pluginDownloadURL")
    configuration_docs_url: str = ""
    validate_credentials_on_new: bool = False
    meta: Meta = Field(default_factory=Meta)
    allowed_package_names: _List[str]
    dependencies: _List[Dependency]
    language: _Map[Any]
    parameterization: Parameterization | None = None
    extension_parameterization: ExtensionParameterization | None = None
    config: Config = Field(default_factory=lambda: Config.model_validate({}))
    provider: Resource | None = None
    types: _Members[NamedType]
    resources: _Members[Resource]
    functions: _Members[Function]
