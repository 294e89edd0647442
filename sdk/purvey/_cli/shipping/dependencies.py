"""Works out which packages a plugin needs on a platform, at the versions that the provider was tested with."""

import sys
from collections.abc import Callable, Iterable, Set
from importlib.metadata import Distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from purvey._cli.errors import Refused
from purvey._cli.origin import origin
from purvey._cli.shipping import declarations, environment
from purvey._cli.shipping.platforms import Platform
from purvey._cli.shipping.project import Project

Fetch = Callable[[Requirement], Distribution | None]
"""Gets a package that only another platform needs."""

_TOOLS = {
    *("click", "pathspec", "ruamel-yaml", "ruff", "watchfiles"),
    *("distlib", "platformdirs", "py-rattler", "uv", "hypothesis"),
}
_FOR_REST = {"jsonschema", "pyyaml", "referencing"}
_FOR_COMPONENTS = {"greenlet", "pulumi"}


class Dependencies:
    def __init__(self, project: Project, chosen: Iterable[str]) -> None:
        self.usage = environment.usage(project, chosen)
        self.own = declarations.own_package(project)
        self._lock = declarations.lock(project)
        rest = any(f"{module}.".startswith(("purvey.rest.", "purvey_codegen.")) for module in self.usage.modules)
        self._unused = {
            "purvey": _TOOLS | (set() if rest else _FOR_REST) | (set() if project.may_deploy() else _FOR_COMPONENTS),
            "pulumi": {"debugpy", "pip"},
        }
        self._roots = [*declarations.declared(project), ("the provider", Requirement("purvey"))]
        for each in map(Requirement, environment.installed()["purvey"].requires or () if rest else ()):
            # Code that is generated as the plugin runs imports these too.
            if 'extra == "rest"' in str(each.marker) and canonicalize_name(each.name) in environment.installed():
                self._roots.append(("purvey", Requirement(each.name)))

        self.undeclared: list[str] = []
        """The packages that the provider uses, and that nothing requires."""
        named = {self.own or "", *(canonicalize_name(each.name) for _, each in self._roots)}
        self._add(self.usage.imported - named)
        # Importing a library such as httpx also loads the packages of its command line, if they are installed.
        offered = (Requirement(text) for each in self.needed(None).values() for text in each.requires or ())
        commands = {canonicalize_name(each.name) for each in offered if 'extra == "cli"' in str(each.marker)}
        self._add(self.usage.loaded - named - commands)

    def _add(self, used: Set[str]) -> None:
        for name in sorted(used - self.needed(None).keys()):
            self._roots.append(("the provider", Requirement(name)))
            self.undeclared.append(name)

    def needed(
        self, platform: Platform | None, fetch: Fetch = lambda _: None, *, whole: bool = False
    ) -> dict[str, Distribution]:
        """The packages for a platform or, given None, for this machine.

        Unless `whole` is true, what purvey and pulumi need only for their tools is left out.
        """
        markers = platform.markers() if platform else {}
        found: dict[str, Distribution | None] = {}
        followed = set()
        pending = [(who, requirement, "", True) for who, requirement in self._roots]
        while pending:
            who, requirement, extra, here = pending.pop(0)
            name, marker = canonicalize_name(requirement.name), requirement.marker
            unused = name == self.own or (not whole and name in self._unused.get(who, ()))
            if unused or (marker and not marker.evaluate(markers | {"extra": extra})):
                continue
            here = here and (not marker or marker.evaluate({"extra": extra}))
            if name not in found:
                found[name] = self._tested(who, requirement, here) or fetch(self._as_locked(requirement))
            for each in ("", *sorted(requirement.extras)):
                if (package := found[name]) and (name, each) not in followed:
                    followed.add((name, each))
                    pending += [(name, Requirement(text), each, here) for text in package.requires or ()]
        return {name: package for name, package in sorted(found.items()) if package}

    def _tested(self, who: str, requirement: Requirement, here: bool) -> Distribution | None:
        """The installed package, if the requirement gets that one. `here` says that this machine needs it too."""
        name = canonicalize_name(requirement.name)
        package, locked = environment.installed().get(name), self._lock.versions.get(name)
        cure = f"install the project's dependencies for {sys.executable}, run the tests, and build again"
        if package is None:
            if here and not locked:
                raise Refused(f"{who} depends on {name}, which is not installed; {cure}")
            return None
        if not requirement.specifier.contains(package.version, prereleases=True):
            if not here:
                return None
            if who not in environment.installed():  # A conflict between two packages ships as it was tested.
                raise Refused(f"{who} asks for {requirement}, but {package.version} is installed; {cure}")
        if locked and not origin(package) and Version(package.version) not in locked:
            raise Refused(
                f"{self._lock.file} has {name} {max(locked)}, but {package.version} is installed, "
                f"so it is unclear which was tested; update the lock file, or {cure}"
            )
        return package

    def _as_locked(self, requirement: Requirement) -> Requirement:
        if requirement.url:
            return Requirement(f"{requirement.name} @ {requirement.url}")
        locked = self._lock.versions.get(canonicalize_name(requirement.name), [])
        allowed = [version for version in locked if requirement.specifier.contains(version, prereleases=True)]
        return Requirement(
            f"{requirement.name}=={max(allowed)}" if allowed else f"{requirement.name}{requirement.specifier}"
        )
