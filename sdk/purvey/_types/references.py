"""Defines `Reference`, which a custom resource or a function gets when its input is another resource."""

from functools import cache
from typing import Any, Generic

from pydantic_core import CoreSchema, core_schema
from typing_extensions import TypeVar

R = TypeVar("R", default=Any)


class Referable:
    """The base of the classes that mean "a reference to such a resource" when they are used as an annotation.

    pydantic accepts any value for them, because purvey checks the value itself.
    """

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        return core_schema.any_schema()


class Reference(Referable, Generic[R]):
    """The URN and ID of another resource, which a program passed as an input or an argument.

    ```python
    class TeamArgs(Model):
        name: str


    @provider.resource
    class Team(Resource[TeamArgs]):
        def create(self, args: TeamArgs) -> tuple[str, TeamArgs]:
            return args.name, args


    @provider.function
    def team_url(team: Reference[Team]) -> str:
        return f"https://example.com/teams/{team.id}"
    ```

    In `Reference[R]`, `R` is the class of one of your resources or of a resource in an installed Pulumi SDK. A plain
    `Reference` accepts any resource. The config cannot hold a reference.

    You can also annotate with the class alone, as in `team: Team`. A custom resource or a function still gets a
    `Reference` then, but type checkers do not know that. A component gets the live resource, with its outputs and
    methods.
    """

    urn: str
    """The resource's URN."""
    id: str | None
    """The resource's ID. It is `None` for a component."""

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
    """Returns a Reference class whose instances also pass pydantic's instance check for an annotated SDK class."""
    if annotated is None or issubclass(annotated, Referable):
        return Reference
    # The SDK's class has read-only `urn` and `id` properties for Outputs. None overrides them, so they can be set.
    return type(annotated.__name__, (Reference, annotated), {"urn": None, "id": None})
