"""The JSON Schema of a package schema: JSON types, required keys and the spelling of names.

Pulumi drops unknown keys and empty values before it validates, so both are allowed here. The `description` beside a
`pattern` completes the sentence "... is not".
"""

from typing import Any

from purvey_schema.refs import SEMVER

_Schema = dict[str, Any]


def _object(properties: dict[str, _Schema], *required: str) -> _Schema:
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def _list(items: _Schema) -> _Schema:
    return {"type": "array", "items": items}


def _map(values: _Schema) -> _Schema:
    return {"type": "object", "additionalProperties": values}


def _spelt(pattern: str, description: str) -> _Schema:
    return {"type": "string", "pattern": rf"^(?:{pattern})$(?!\n)", "description": description}


def _members(definition: _Schema) -> _Schema:
    return _map(definition) | {"propertyNames": _TOKEN}


_TEXT: _Schema = {"type": "string"}
_FLAG: _Schema = {"type": "boolean"}
_SCALAR = {"type": ["boolean", "number", "string"]}
_LANGUAGE = {"type": "object"}
_TYPE = {"$ref": "#/$defs/type"}
_PROPERTIES = _map({"$ref": "#/$defs/property"})

_WORD = "[A-Za-z][A-Za-z0-9_-]*"
_PART = "[^0-9][A-Za-z0-9_./-]*"
_NAME = _spelt(_WORD, "a package name: a letter, then letters, digits, - and _")
_TOKEN = _spelt(f"{_WORD}:(?:{_PART})?:{_PART}", "a token such as package:module:Member")
_VERSION = _spelt(f"|v?{SEMVER}", "a full semantic version such as 1.2.3")
_EXACT_VERSION = _spelt(SEMVER, "a full semantic version without a v, such as 1.2.3")
_BYTES = _spelt("(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?", "base64")

_TYPE_KEYS: dict[str, _Schema] = {
    "type": _TEXT,
    "$ref": _TEXT,
    "items": _TYPE,
    "additionalProperties": _TYPE,
    "oneOf": _list(_TYPE),
    "discriminator": _object({"propertyName": _TEXT, "mapping": _map(_TEXT)}),
    "plain": _FLAG,
}
_PROPERTY_KEYS = _TYPE_KEYS | {
    "description": _TEXT,
    "const": _SCALAR,
    "default": _SCALAR,
    "defaultInfo": _object({"environment": _list(_TEXT), "language": _LANGUAGE}),
    "deprecationMessage": _TEXT,
    "secret": _FLAG,
    "replaceOnChanges": _FLAG,
    "willReplaceOnChanges": _FLAG,
    "language": _LANGUAGE,
}
_DEFINITION_KEYS: dict[str, _Schema] = {
    "description": _TEXT,
    "isOverlay": _FLAG,
    "overlaySupportedLanguages": _list(
        _spelt("csharp|go|java|nodejs|python|yaml", "one of csharp, go, java, nodejs, python and yaml")
    ),
    "language": _LANGUAGE,
}
_OBJECT_KEYS = _DEFINITION_KEYS | {
    "type": _TEXT,
    "properties": _PROPERTIES,
    "required": _list(_TEXT),
    "plain": _list(_TEXT),
}
_ENUM_VALUE = _object({"name": _TEXT, "value": _SCALAR, "description": _TEXT, "deprecationMessage": _TEXT}, "value")
_RESOURCE = _object(
    _OBJECT_KEYS
    | {
        "inputProperties": _PROPERTIES,
        "requiredInputs": _list(_TEXT),
        "plainInputs": _list(_TEXT),
        "stateInputs": _object(_OBJECT_KEYS),
        "listInputs": _object(_OBJECT_KEYS),
        "aliases": _list({"type": ["object", "string"], "properties": {"type": _TEXT}}),
        "deprecationMessage": _TEXT,
        "isComponent": _FLAG,
        "methods": _map(_TEXT),
    }
)
_FUNCTION = _object(
    _DEFINITION_KEYS
    | {
        "inputs": _object(_OBJECT_KEYS),
        "multiArgumentInputs": _list(_TEXT),
        "outputs": _object(_OBJECT_KEYS | _TYPE_KEYS),
        "plain": _FLAG,
        "deprecationMessage": _TEXT,
    }
)


def _plugin(**more: _Schema) -> _Schema:
    return _object({"name": _NAME, "version": _EXACT_VERSION, **more}, "name", "version")


def _parameterization(key: str, plugin: _Schema) -> _Schema:
    return _object({key: plugin, "parameter": _BYTES}, key)


_DEPENDENCY = _object(
    {"name": _NAME, "version": _VERSION, "downloadURL": _TEXT, "parameterization": _plugin(value=_BYTES)}, "name"
)

JSON_SCHEMA: _Schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {"type": _object(_TYPE_KEYS), "property": _object(_PROPERTY_KEYS)},
    **_object(
        {
            "name": _NAME,
            "version": _VERSION,
            "namespace": _spelt("|[a-z][a-z0-9]*(?:-[a-z0-9]+)*", "lower-case words joined by -"),
            "displayName": _TEXT,
            "description": _TEXT,
            "keywords": _list(_TEXT),
            "homepage": _TEXT,
            "license": _TEXT,
            "attribution": _TEXT,
            "repository": _TEXT,
            "logoUrl": _TEXT,
            "publisher": _TEXT,
            "pluginDownloadURL": _TEXT,
            "configurationDocsUrl": _TEXT,
            "validateCredentialsOnNew": _FLAG,
            "meta": _object({"moduleFormat": _TEXT, "supportPack": _FLAG}),
            "allowedPackageNames": _list(_TEXT),
            "dependencies": _list(_DEPENDENCY),
            "language": _LANGUAGE,
            "parameterization": _parameterization("baseProvider", _plugin()),
            "extensionParameterization": _parameterization(
                "baseProvider", _plugin(parameterization=_parameterization("basePlugin", _plugin()))
            ),
            "config": _object({"variables": _PROPERTIES, "defaults": _list(_TEXT)}),
            "provider": _RESOURCE,
            "types": _members(_object(_OBJECT_KEYS | {"enum": _list(_ENUM_VALUE)})),
            "resources": _members(_RESOURCE),
            "functions": _members(_FUNCTION),
        },
        "name",
    ),
}
