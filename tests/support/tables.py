"""A parameterized provider: `FILE` lists tables, and each becomes a resource whose rows are files."""

import importlib
import json
from pathlib import Path

from pydantic import create_model

from purvey import Migration, Model, Parameterized, Provider, Resource, Secret, method

RELEASE = 1
"""The tests rewrite this line to get the plugin's next release, which renames a field of the source."""

provider = Provider("tables", version=f"0.{RELEASE}.0")


class First(Model):
    name: str
    version: str
    tables: dict[str, list[str]]


class Second(Model):
    name: str
    version: str
    columns_by_table: dict[str, list[str]]


Source = First if RELEASE == 1 else Second


def rename(source):
    source["columnsByTable"] = source.pop("tables")


class Settings(Model):
    folder: str
    password: Secret[str] | None = None


class Store:
    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)


def connect(settings: Settings) -> Store:
    return Store(settings.folder)


def count(store: Store) -> int:
    return len(list(store.folder.glob("*.row")))


def row_class(table, columns):
    Row = create_model(f"{table.title()}Row", __base__=Model, key=str, **dict.fromkeys(columns, (str, "")))

    class Table(Resource[Row]):
        store: Store

        def create(self, args):
            id = f"{table}-{args.key}"
            return id, self.update(id, args, args)

        def read(self, id, state):
            file = self.store.folder / f"{id}.row"
            return Row.model_validate_json(file.read_text()) if file.exists() else None

        def update(self, id, args, state):
            (self.store.folder / f"{id}.row").write_text(args.model_dump_json())
            return args

        def delete(self, id, state):
            (self.store.folder / f"{id}.row").unlink(missing_ok=True)

        @method
        def path(self, id: str) -> str:
            return str(self.store.folder / f"{id}.row")

    return Table


class SeedArgs(Model):
    key: str
    token: str | None = None
    """Also declare a resource of this type, in a way that names neither a provider nor a version."""


def seed_class(table):
    from purvey import Component

    # Out of the sight of `purvey build`, which has to carry it all the same.
    pulumi = importlib.import_module("pulumi")

    class Seed(Component[SeedArgs]):
        path: pulumi.Output[str]

        def construct(self, args):
            self.path = table.new(f"{args.key}-row", key=args.key).path()
            if args.token:
                pulumi.CustomResource(args.token, f"{args.key}-bare", {"key": f"{args.key}-bare"})
                pulumi.runtime.invoke(f"{args.token.rpartition(':')[0]}:count", {})

        @method
        def add(self, key: str) -> pulumi.Output[str]:
            return table.new(f"{key}-row", key=key).id

    return Seed


@provider.parameterized(migrations=[Migration(2, state=rename, inputs=rename)][: RELEASE - 1])
class Tables(Parameterized[Source]):
    def load(self, args):
        data = json.loads(Path(args[0]).read_text())
        return Source(**data, columns_by_table=data["tables"])

    def build(self, source):
        package = Provider(source.name, version=source.version)
        package.config(Settings)
        package.client(connect)
        package.function(count)
        tables = source.tables if RELEASE == 1 else source.columns_by_table
        classes = [package.resource(name=name.title())(row_class(name, columns)) for name, columns in tables.items()]
        package.component(seed_class(classes[0]))
        return package


if __name__ == "__main__":
    provider.main()
