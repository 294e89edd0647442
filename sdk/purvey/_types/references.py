"""What a custom resource or a function gets in place of another resource."""

from functools import cache
from typing import Any, Generic

from pydantic_core import CoreSchema, core_schema
from typing_extensions import TypeVar

R = TypeVar("R", default=Any)


class Referable:
    """A class whose name, as an annotation, means a reference to such a resource. purvey checks the value itself."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        return core_schema.any_schema()


class Reference(Referable, Generic[R]):
    """Another resource, by URN and ID. A component has no ID.

    A field annotated with a resource's class holds one of these in a custom resource or function. Annotate it as
    `Reference[Bucket]` to tell the type checker so.
    """

    urn: str
    id: str | None

    def __init__(self, urn: str, id: str | None = None) -> None:
        vars(self).update(urn=urn, id=id)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and (self.urn, self.id) == (other.urn, other.id)

    def __hash__(self) -> int:
        return hash((self.urn, self.id))

    def __repr__(self) -> str:
        return f"Reference({self.urn!r}, {self.id!r})"


@cache
def reference_class(annotated: Any) -> type[Reference]:
    """A Reference that also passes pydantic's instance check for the SDK class in an annotation."""
    if annotated is None or issubclass(annotated, Referable):
        return Reference
    # None hides the SDK's read-only properties of these names, which promise Outputs.
    return type(annotated.__name__, (Reference, annotated), {"urn": None, "id": None})
