"""Writes a provider of many resource types, in routers that it includes by name."""

_MAIN = """\
from purvey import Provider

provider = Provider("bench", version="0.1.0")
{includes}
provider.main()
"""

_HEAD = """\
from typing import Annotated

from purvey import Model, Replace, Resource, Router

router = Router()
"""

_TYPE = '''
class Limits{n}(Model):
    low: int = 0
    high: int

class Args{n}(Model):
    name: Annotated[str, Replace()]
    """What to call it."""
    limits: Limits{n}
    tags: dict[str, str] = {{}}

class State{n}(Args{n}):
    url: str

@router.resource
class Thing{n}(Resource[Args{n}, State{n}]):
    """One of many."""

    def create(self, args: Args{n}) -> tuple[str, State{n}]:
        return args.name, State{n}(**dict(args), url=args.name)
'''


def write(folder, routers, each):
    """Writes the provider, and returns the file to run.

    Its tokens are like `bench:m0:Thing0`, with three models each.
    """
    (folder / "many").mkdir(parents=True, exist_ok=True)
    (folder / "many/__init__.py").touch()
    for number in range(routers):
        (folder / f"many/m{number}.py").write_text(_HEAD + "".join(_TYPE.format(n=n) for n in range(each)))
    includes = "".join(f'provider.include("many.m{n}:router", module="m{n}")\n' for n in range(routers))
    (folder / "__main__.py").write_text(_MAIN.format(includes=includes))
    return folder / "__main__.py"
