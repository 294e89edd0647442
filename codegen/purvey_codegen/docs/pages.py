"""Renders the page of one resource, function or type."""

import json
import textwrap
from collections.abc import Iterator

from purvey_codegen.docs.examples import function_example, resource_example
from purvey_codegen.docs.site import CONTENTS, Site
from purvey_codegen.docs.text import code, escape, fenced
from purvey_schema.findings import Place
from purvey_schema.index import Group, groups_of
from purvey_schema.model import Function, NamedType, Property, Resource, Scalar


def _value(value: Scalar | None) -> str:
    return code(json.dumps(value, ensure_ascii=False))


def _section(title: str, *parts: str) -> Iterator[str]:
    if any(parts):
        yield f"## {title}"
        yield from parts


class Page:
    def __init__(self, site: Site, place: Place, token: str) -> None:
        self._site, self._index, self._place, self._token = site, site.index, place, token
        self._path = site.path(place)

    def render(self, member: Resource | Function | NamedType) -> str:
        if isinstance(member, Resource):
            kind = "Provider" if len(self._place) == 1 else "Component" if member.is_component else "Resource"
            body, deprecation = self._resource(member), member.deprecation_message
        elif isinstance(member, Function):
            owner = self._index.method_owners.get(self._token)
            kind = f"Method of {self._link('resources', owner)}" if owner else "Function"
            body, deprecation = self._function(member), member.deprecation_message
        else:
            kind = "Object type" if member.type == "object" else f"Enum of {escape(member.type)}"
            body, deprecation = self._type(member), ""
        home = f"[{escape(self._index.package.name or 'the package')}]({'../' * self._path.count('/')}{CONTENTS})"
        parts = [
            f"# {escape(self._site.title(self._token))}",
            f"{kind} in {home}, with the token {code(self._token)}.",
            *self._notes(member.description, deprecation),
            *body,
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def _resource(self, resource: Resource) -> Iterator[str]:
        inputs, outputs, state, filters = groups_of(self._place, resource)
        yield from _section("Usage", "\n".join(fenced("yaml", resource_example(self._index, self._token, inputs))))
        if len(self._place) == 1:
            yield from _section("Stack configuration", self.properties(self._index.config))
        yield from _section("Inputs", self.properties(inputs))
        yield from _section("Outputs", self.properties(self._index.exposed(outputs)))
        methods = [f"- {self._link('functions', token, name)}" for name, token in resource.methods.items()]
        yield from _section("Methods", "\n".join(methods))
        if state.properties:
            yield from _section("Lookup", f"Beside the ID, `get` takes {', '.join(map(code, state.properties))}.")
        yield from _section("List filters", self.properties(filters))
        yield from _section("Former tokens", "\n".join(f"- {code(token)}" for token in resource.alias_tokens if token))

    def _function(self, function: Function) -> Iterator[str]:
        arguments, results = groups_of(self._place, function)
        if self._token not in self._index.method_owners:  # YAML programs cannot call methods.
            example = function_example(self._index, self._token, arguments)
            yield from _section("Usage", "\n".join(fenced("yaml", example)))
        yield from _section("Arguments", self.properties(arguments))
        returned = self._index.returned(function)
        single = f"Returns {self._site.type_name(self._path, returned)}." if returned else ""
        yield from _section("Result", single or self.properties(results))

    def _type(self, named: NamedType) -> Iterator[str]:
        yield from _section("Properties", self.properties(groups_of(self._place, named)[0]))
        values = [
            self._item(
                _value(it.value) + (f" ({escape(it.name)})" if it.name else ""), it.description, it.deprecation_message
            )
            for it in named.enum
        ]
        yield from _section("Values", "\n\n".join(values))
        users = self._site.users.get(self._token, {})
        yield from _section("Used by", "\n".join(f"- {self._link(str(user[0]), str(user[-1]))}" for user in users))

    def properties(self, group: Group) -> str:
        required = set(group.required)
        return "\n\n".join(
            self._item(self._signature(group, name, spec, name in required), spec.description, spec.deprecation_message)
            for name, spec in sorted(group.properties.items(), key=lambda item: (item[0] not in required, item[0]))
            if name != "__self__"
        )

    def _signature(self, group: Group, name: str, spec: Property, required: bool) -> str:
        is_output = group.role in ("output", "result")
        facts = ["optional" if not required else "always set" if is_output else "required"]
        flags = {
            "secret": spec.secret,
            "plain": spec.plain and not is_output,
            "a change replaces the resource": spec.replace_on_changes or spec.will_replace_on_changes,
        }
        facts += [text for text, applies in flags.items() if applies]
        if spec.const is not None:
            facts.append(f"always {_value(spec.const)}")
        defaults = [code(f"${variable}") for variable in (spec.default_info.environment if spec.default_info else ())]
        defaults += [] if spec.default is None else [_value(spec.default)]
        if defaults and not is_output:
            facts.append(f"defaults to {', then '.join(defaults)}")
        return f"**{code(name)}**: {self._site.type_name(self._path, self._index.shape(spec))} ({'; '.join(facts)})"

    def _item(self, head: str, description: str, deprecation: str) -> str:
        return "\n\n".join([f"- {head}", *(textwrap.indent(it, "  ") for it in self._notes(description, deprecation))])

    def _notes(self, description: str, deprecation: str) -> list[str]:
        texts = [f"**Deprecated.** {' '.join(deprecation.split())}" if deprecation else "", description]
        text = self._site.prose(self._path, "\n\n".join(texts)) if any(texts) else ""
        return [text] if text else []

    def _link(self, section: str, token: str, label: str = "") -> str:
        return self._site.link(self._path, section, token, label)
