"""The decorators' options that keep a hand-written schema as it was."""

from enum import StrEnum

import pytest

from purvey import DefinitionError, Model, Provider, Resource


class Verb(StrEnum):
    GET = "get"
    FETCH = GET
    READ = GET
    PUT = "put"


def test_only_listed_members_are_renamed_and_only_listed_aliases_published():
    provider = Provider("p")
    provider.type(member_names={"GET": "GET", "READ": "Read"})(Verb)
    members = provider.schema()["types"]["p:index:Verb"]["enum"]
    assert [(it["name"], it["value"]) for it in members] == [("GET", "get"), ("Read", "get"), ("Put", "put")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"member_names": {"POST": "Post"}}, "'POST', which is not one of its enum members"),
        ({"config_token": "verb"}, "takes a second token"),
        ({"config_token": "q:config:Verb"}, "takes a second token"),
        ({"config_token": "p:index:Verb"}, "takes a second token"),
        ({"config_token": "p:config:a b"}, "is no valid token"),
    ],
)
def test_a_mistaken_option_is_named(options, message):
    provider = Provider("p")
    provider.type(**options)(Verb)
    with pytest.raises(DefinitionError, match=message):
        provider.schema()


def test_a_description_replaces_the_docstring_but_not_those_of_parameters_or_subclasses():
    provider = Provider("p")

    class Args(Model):
        size: int

    @provider.resource(description="Code:\n\tindented\n")
    class Base(Resource[Args]):
        """For maintainers."""

        def create(self, args):
            raise NotImplementedError

    @provider.resource
    class Derived(Base):
        """Its own."""

    @provider.function(description="Published.")
    def find(query: str) -> Args:
        """For maintainers.

        Args:
            query: What to look for.
        """

    schema = provider.schema()
    assert [it["description"] for it in schema["resources"].values()] == ["Code:\n\tindented", "Its own."]
    function = schema["functions"]["p:index:find"]
    assert function["description"] == "Published."
    assert function["inputs"]["properties"]["query"]["description"] == "What to look for."


def test_an_id_template_that_is_only_the_id_adds_nothing_to_the_schema():
    class Args(Model):
        size: int

    class State(Args):
        id: str

    class Disk(Resource[Args, State]):
        def create(self, args): ...

        def read(self, id, state): ...

    with_template, without = Provider("p"), Provider("p")
    with_template.resource(id="{id}")(Disk)
    without.resource(Disk)
    assert with_template.schema() == without.schema()
