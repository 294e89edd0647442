"""Members that one piece of code makes several times each get the types that they were made with."""

from __future__ import annotations

from dataclasses import dataclass

from purvey import Model, Provider, Resource
from tests.support.plugin import Plugin

KINDS = {"Count": int, "Label": str}
looped = Provider("t")

for name, Value in KINDS.items():

    @dataclass
    class Cell:
        value: Value

    class RowArgs(Model):
        cell: Cell

    @looped.resource(name=name)
    class Record(Resource[RowArgs]):
        def create(self, args):
            return "id", args

    @looped.function(name=f"echo{name}")
    def echo(value: Value) -> Value:
        return value


def made_by_a_factory():
    provider = Provider("t")

    def add(name, Value):
        @dataclass
        class Cell:
            value: Value

        class RowArgs(Model):
            cell: Cell

        @provider.function(name=f"echo{name}")
        def echo(value: Value) -> Value:
            return value

        @provider.function(name=f"find{name}")
        def find(row: Row) -> None: ...

        @provider.resource(name=name)
        class Row(Resource[RowArgs]):
            def create(self, args):
                return "id", args

    for name, kind in KINDS.items():
        add(name, kind)
    return provider


def check(provider):
    assert Plugin(provider, "Count").create({"cell": {"value": 3}})["outputs"]["cell"] == {"value": 3}
    assert [path for path, _ in Plugin(provider, "Label").failures({"cell": {"value": 3}})] == ["cell.value"]
    assert Plugin(provider).invoke("echoCount", value=3) == {"res": 3}
    schema = provider.schema()
    cells = {token: entry["properties"]["value"]["type"] for token, entry in schema["types"].items()}
    assert cells == {"t:index:CountCell": "integer", "t:index:LabelCell": "string"}
    assert [schema["functions"][f"t:index:echo{name}"]["outputs"]["type"] for name in KINDS] == ["integer", "string"]
    return schema


def test_a_loop_at_the_top_of_a_module():
    check(looped)


def test_a_factory_whose_parameter_hides_a_global_and_whose_members_refer_forward():
    functions = check(made_by_a_factory())["functions"]
    for name in KINDS:
        assert functions[f"t:index:find{name}"]["inputs"]["properties"]["row"] == {
            "$ref": f"#/resources/t:index:{name}"
        }


forward = Provider("t")
Later = str


@forward.function
def ahead() -> list[Later]: ...


class Later(Model):  # noqa: F811 - the point of the test.
    image: str


def test_outside_a_loop_a_name_means_what_the_module_last_made_it():
    assert "t:index:Later" in forward.schema()["types"]
