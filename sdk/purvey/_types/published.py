"""Applies the `ref=` and `member_names=` of a `Published` marker to a shape."""

import json
from dataclasses import replace

from purvey._types.annotations import Unsupported
from purvey._types.markers import Published
from purvey._types.sdks import Dependency, Foreign
from purvey._types.shapes import Anything, Choice, ResourceShape, Shape


def as_published(shape: Shape, marker: Published) -> Shape:
    if marker.ref is not None:
        shape = replace(shape, foreign=_foreign(shape, marker.ref))
    if not marker.member_names:
        return shape
    if not isinstance(shape, Choice) or shape.enum:
        raise Unsupported(
            "Published(member_names=...) goes directly on a Literal whose values have one type; "
            "for an Enum, use @provider.type(member_names=...)"
        )
    for value in marker.member_names:
        if value not in shape.options:
            raise Unsupported(f"member_names= has {value!r}, which is not one of the Literal's values; remove it")
    names = {**shape.member_names, **marker.member_names}
    if len(set(names.values())) < len(names):
        raise Unsupported("member_names= gives two values the same name; give each its own")
    return replace(shape, member_names=names)


def _foreign(shape: Shape, text: str) -> Foreign:
    from purvey_schema.refs import PROVIDERS, full_version, parse_ref

    try:
        ref = parse_ref(str(text))
    except ValueError:
        ref = None
    if not (ref and ref.package and (ref.section == "provider" or ref.token.count(":") == 2)):
        raise Unsupported(
            f"ref= takes '/PACKAGE/vVERSION/schema.json#' and then '/types/TOKEN', '/resources/TOKEN' or '/provider', "
            f"not {text!r}"
        )
    entry = json.dumps({"name": ref.package, "version": full_version(ref.version)})
    dependency = Dependency(ref.package, ref.version, entry)
    if ref.section == "types":
        if not isinstance(shape, Anything):
            raise Unsupported("a ref= to a type goes directly on Any, as in list[Annotated[Any, Published(ref=...)]]")
        return Foreign("types", ref.token, dependency)
    if not isinstance(shape, ResourceShape) or shape.token:
        raise Unsupported("a ref= to a resource goes directly on Reference, or in a component on pulumi.Resource")
    return Foreign("resources", ref.token or PROVIDERS + ref.package, dependency)
