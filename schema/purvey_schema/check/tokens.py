"""Checks the form of each token, and that no two tokens collide."""

from collections.abc import Iterator

from purvey_schema.findings import Finding, Place, error, pointer, quoted, warning
from purvey_schema.index import Index
from purvey_schema.refs import PROVIDERS


def findings(index: Index) -> Iterator[Finding]:
    tokens = [(place, token) for place, token, _ in index.members() if len(place) > 1]
    for place, token in tokens:
        yield from _token(index, place, token)
    yield from _collisions(index, [(at, token) for at, token in tokens if at[0] != "types" and token.count(":") == 2])


def is_visible(name: str) -> bool:
    return name.isprintable() and " " not in name


def _token(index: Index, place: Place, token: str) -> Iterator[Finding]:
    if not is_visible(token):
        yield error(place, "a token cannot hold white space or unprintable characters")
    if token.count(":") != 2:
        if token.count(":") > 2:  # A token with too few parts is already reported by the JSON Schema.
            yield error(place, "a token has exactly three parts, package:module:Member")
        return
    package = index.package
    prefix, middle, member = token.split(":")
    is_provider_method = place[0] == "functions" and token.startswith(PROVIDERS)
    if (
        package.name
        and prefix != package.name
        and prefix not in package.allowed_package_names
        and not is_provider_method
    ):
        yield error(place, f"the token must start with {quoted(package.name)} or one of allowedPackageNames")
    matched = index.module_format.match(middle)
    module = middle if matched is None else matched
    if module.lower() in ("", "index") and member.lower() == "provider":
        yield error(place, "the name Provider is taken in the root module; choose another name or module")
    if module.startswith("index/"):
        yield error(place, "index is the root module, and cannot have modules under it")
    if member == "pulumi":
        yield error(place, "the name 'pulumi' is reserved; choose another name")
    if not middle and place[0] == "resources":
        yield warning(place, "an empty module puts :: into the resource's URN; use the module index")


def _collisions(index: Index, tokens: list[tuple[Place, str]]) -> Iterator[Finding]:
    """Resources and functions share one namespace, which ignores case and also holds the modules."""
    spellings: dict[Place, list[str]] = {}
    modules: set[str] = set()
    for place, token in tokens:
        prefix, middle, member = token.split(":")
        formatted = f"{prefix}:{index.module(token) or middle}:{member}".lower()
        spellings[place] = list(dict.fromkeys([token.lower(), formatted]))
        # Pulumi applies the module format a second time here.
        steps = index.module(formatted).split("/")
        modules.update("/".join(steps[: end + 1]) for end in range(len(steps)))
    modules.discard("")
    first: dict[str, Place] = {}
    for place, forms in spellings.items():
        for form in forms:
            if first.setdefault(form, place) != place:
                yield error(place, f"gets the same name in an SDK as {pointer(first[form])}; rename one")
            _, module, member = form.split(":")
            path = member if module == "index" else f"{module}/{member}"
            if path in modules:
                yield error(place, f"gets the same name in an SDK as the module {quoted(path)}; rename one")
