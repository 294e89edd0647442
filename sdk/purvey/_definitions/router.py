"""Defines `Router` and `@method`, the decorators that record members without reading their annotations."""

import re
import sys
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypedDict, TypeVar, Unpack, get_origin, overload

from purvey._api.bases import Migration, Resource
from purvey._errors import DefinitionError
from purvey._types.annotations import bind_names
from purvey._values.model import frozen

R = TypeVar("R", bound="type[Resource[Any, Any]]")
C = TypeVar("C", bound=type)
F = TypeVar("F", bound=Callable[..., Any])


class _Options(TypedDict, total=False):
    name: str | None
    module: str | None
    description: str | None


class TypeOptions(_Options, total=False):
    member_names: Mapping[str, str]
    config_token: str | None


class FunctionOptions(_Options, total=False):
    deprecated: str | None


class ComponentOptions(FunctionOptions, total=False):
    aliases: Sequence[str]


class ResourceOptions(ComponentOptions, total=False):
    delete_before_replace: bool
    migrations: Sequence[Migration]
    lookup: Any
    id: str | None
    lock: str | None
    refresh_before_update: bool


@frozen()
class Placement:
    """The position of a registration in a provider's tree of routers."""

    module: str | None = None
    """The schema module that the enclosing routers give to it."""
    holds_types: bool = False
    """Whether its nested types go into that module too. Otherwise they go into `index` unless their names clash."""
    routers: "tuple[Router, ...]" = ()
    deferred: tuple[str, ...] = ()
    """The names of the enclosing routers that are imported only at first use."""
    order: tuple[int, ...] = ()
    """A sort key that puts members in the order of the source, whichever router was imported first."""


@frozen()
class Registration:
    """One use of a decorator or of `include`."""

    kind: str
    """The decorator's name, or `router` for an included router."""
    target: Any
    options: Mapping[str, Any]
    local: Mapping[str, Any]
    """The local names of the function in which the target was defined. Postponed annotations may use them."""
    placement: Placement = Placement()

    @property
    def name(self) -> str | None:
        return self.options.get("name")

    @property
    def module(self) -> str | None:
        return self.options.get("module") or self.placement.module


class Router:
    """A router collects members, so that you can split a provider over several files.

    ```python
    storage = Router(module="storage")  # In storage.py, which need not import the provider.


    @storage.function
    def bucket_url(name: str) -> str:
        return f"https://{name}.example.com"


    provider.include(storage)
    assert "acme:storage:bucketUrl" in provider.schema()["functions"]
    ```

    `Provider` is a subclass of `Router`, so it has the same decorators. You can write each decorator bare, as in
    `@provider.resource`, or with keyword options, as in `@provider.resource(name="Server")`. Each decorator returns its
    class or function unchanged.

    Args:
        module: The module of the members that name none. The module is the middle part of a token.
    """

    def __init__(self, *, module: str | None = None) -> None:
        self._module = module
        self._entries: list[Registration] = []

    def include(self, router: "Router | str", *, module: str | None = None) -> None:
        """Adds all the members of another router, including those that are registered with it later.

        You can give the router by name, as in `provider.include("acme.storage:router", module="storage")`. A plugin
        then imports `acme.storage` only when a request first needs the module `storage`, which keeps a large provider's
        start fast. A name with no module, from `module=` or from a router around it, is imported at the start.

        A member's module is the first of these that is given: its decorator's `module=`, its router's, the `module=` of
        `include`, the module of the including router, and `index`.

        Args:
            router: A `Router`, or its name in the form `python.module:attribute`.
            module: The module for the router's members that have none, and for the object types and enums that they
                use.
        """
        if not (isinstance(router, Router) or (isinstance(router, str) and re.fullmatch(r"\w+(\.\w+)*:\w+", router))):
            raise DefinitionError(f"include takes a Router, or its name as in 'acme.storage:router', not {router!r}")
        caller = sys._getframe(1)
        options = {"module": module, "place": f"{caller.f_code.co_filename}:{caller.f_lineno}"}
        self._entries.append(Registration("router", router, options, {}))

    @overload
    def resource(self, cls: R, /) -> R: ...
    @overload
    def resource(self, /, **options: Unpack[ResourceOptions]) -> Callable[[R], R]: ...
    def resource(self, cls: Any = None, /, **options: Any) -> Any:
        """Registers a subclass of `Resource` as a custom resource, with the token `package:module:Name`.

        ```python
        class RepoArgs(Model):
            org: str
            name: str


        @provider.resource(id="{org}/{name}", lock="{org}", aliases=["acme:index:Repository"])
        class Repo(Resource[RepoArgs]):
            def create(self, args: RepoArgs) -> RepoArgs:
                return args
        ```

        Every option except `name` and `module` can be a class attribute instead, as in `delete_before_replace = True`.

        With `id=`, purvey makes the ID from the state fields in braces. Each of them is text or an integer, and none
        can be secret. Text with no braces is a constant ID, for an object of which there is only one. A field may be
        declared as optional, as a `Computed` input is, but the state that `create` returns must have a value for it.
        These rules then apply:

        - `create` may return the state alone, and `Context.id_parts` gives the parts of the ID.
        - A separator inside a part is percent-encoded, so the name `a/b` gives the ID `acme/a%2Fb`. An empty part is a
          lone `%`. A template with one field encodes nothing.
        - An import with a malformed ID fails, and shows the expected form.
        - A change to an input that is part of the ID replaces the resource. A replacement that would keep the ID
          deletes the old object first.
        - A state field named `id` must be one of the parts, as in `id="{org}/{id}"`. It then holds the API's own ID.

        With `lock=`, purvey fills in the text from the inputs. The `create`, `read`, `update` and `delete` handlers of
        all resources with the same text then run one at a time, within one configured provider. Spellings that a
        `Compare` marker takes to be the same share a lock. An import takes the lock only if the ID contains the lock's
        fields.

        Args:
            name: The last part of the token. The default is the class's name.
            module: The middle part of the token. The default is the router's module, or else `index`.
            aliases: The tokens that this resource had in earlier releases.
            description: Text to publish exactly as it is, in place of the class's docstring.
            deprecated: A message that marks the resource as deprecated in the schema.
            delete_before_replace: Whether a replacement deletes the old object before it creates the new one. Set it if
                the API does not allow both objects at once, as when they would have the same name.
            migrations: The `Migration` objects that convert what earlier releases stored.
            lookup: A model of the values that a program can pass to `.get` beside the ID. `read` finds them in
                `Context.lookup`.
            id: A template for the ID, with the Python names of state fields in braces.
            lock: A template for the name of a lock, with the Python names of inputs in braces.
            refresh_before_update: Whether Pulumi reads the resource before every `pulumi up`.
        """
        return self._decorator("resource", cls, options, ResourceOptions.__annotations__)

    @overload
    def component(self, cls: C, /) -> C: ...
    @overload
    def component(self, /, **options: Unpack[ComponentOptions]) -> Callable[[C], C]: ...
    def component(self, cls: Any = None, /, **options: Any) -> Any:
        """Registers a subclass of `Component`, with the token `package:module:Name`.

        It also accepts an ordinary `pulumi.ComponentResource` whose `__init__` takes `(name, args, opts)`, with a type
        annotation on `args`. Every option except `name` and `module` can be a class attribute instead.

        Args:
            name: The last part of the token. The default is the class's name.
            module: The middle part of the token. The default is the router's module, or else `index`.
            aliases: The tokens that this component had in earlier releases.
            description: Text to publish exactly as it is, in place of the class's docstring.
            deprecated: A message that marks the component as deprecated in the schema.
        """
        return self._decorator("component", cls, options, ComponentOptions.__annotations__)

    @overload
    def function(self, function: F, /) -> F: ...
    @overload
    def function(self, /, **options: Unpack[FunctionOptions]) -> Callable[[F], F]: ...
    def function(self, function: Any = None, /, **options: Any) -> Any:
        """Registers a function that programs can call, with the token `package:module:name`.

        ```python
        class User(Model):
            login: str
            email: str


        @provider.function
        def get_user(login: str) -> User:
            return User(login=login, email=f"{login}@example.com")


        assert "acme:index:getUser" in provider.schema()["functions"]
        ```

        The function may be `def` or `async def`. Annotate every parameter and the result. purvey supplies the
        parameters that are annotated with the config class, a client's type or `Context`. The other parameters are the
        function's arguments in the schema. Their descriptions come from the docstring, in Google, NumPy or Sphinx
        style.

        A function runs in previews too, and cannot create resources.

        Args:
            name: The last part of the token. The default is the function's name in camelCase.
            module: The middle part of the token. The default is the router's module, or else `index`.
            description: Text to publish exactly as it is, in place of the function's docstring.
            deprecated: A message that marks the function as deprecated in the schema.
        """
        return self._decorator("function", function, options, FunctionOptions.__annotations__)

    @overload
    def config(self, cls: C, /) -> C: ...
    @overload
    def config(self, /, *, description: str | None = None) -> Callable[[C], C]: ...
    def config(self, cls: Any = None, /, **options: Any) -> Any:
        """Registers the model of the provider's config. A provider can have one such class.

        ```python
        @provider.config
        class Config(Model):
            url: str = "https://example.com"
            token: Annotated[Secret[str], Env("ACME_TOKEN")]


        @provider.function
        def page_url(config: Config, slug: str) -> str:
            return f"{config.url}/{slug}"
        ```

        purvey supplies the config to every class attribute and parameter that is annotated with this class. Those
        attributes and parameters stay out of the schema. The plugin needs the config at its start, so do not register
        it with a router that is included by name.

        Args:
            description: Text to publish exactly as it is, in place of the class's docstring.
        """
        return self._decorator("config", cls, options, ("description",))

    @overload
    def client(self, function: F, /) -> F: ...
    @overload
    def client(self, /) -> Callable[[F], F]: ...
    def client(self, function: Any = None, /) -> Any:
        """Registers a function that makes a client, such as an HTTP session.

        ```python
        from collections.abc import Iterator

        import httpx


        @provider.client
        def connect() -> Iterator[httpx.Client]:
            with httpx.Client(base_url="https://example.com") as client:
                yield client


        @provider.function
        def get_email(api: httpx.Client, login: str) -> str:
            return api.get(f"/users/{login}").json()["email"]
        ```

        The function may be `def` or `async def`, and it returns or yields the client. Its parameters can ask for the
        config and for other clients. purvey supplies the client to every class attribute and parameter that is
        annotated with the client's type. That type comes from the function's return annotation, so use `typing.NewType`
        to tell apart two clients of one class.

        purvey makes a client at its first use, once for each configured provider. All handlers share the client, so it
        must be safe to use from several threads. At shutdown purvey resumes a function that yielded, and calls the
        `close` or `aclose` method of a client that was returned.
        """
        return self._decorator("client", function, {}, ())

    @overload
    def type(self, cls: C, /) -> C: ...
    @overload
    def type(self, /, **options: Unpack[TypeOptions]) -> Callable[[C], C]: ...
    def type(self, cls: Any = None, /, **options: Any) -> Any:
        """Sets the token of a model or an enum, and publishes the type even if no member uses it.

        ```python
        @provider.type(name="FirewallRule", module="network")
        class Rule(Model):
            port: int


        assert "acme:network:FirewallRule" in provider.schema()["types"]
        ```

        Most types do not need this decorator, because purvey publishes every type that a member uses. It also accepts a
        dataclass or a `TypedDict`.

        Other packages' SDKs do not record the tokens of their input types, so purvey infers those tokens. To correct
        one, call `provider.type(name=..., module=...)(TheirArgs)`.

        Args:
            name: The last part of the token. The default is the class's name.
            module: The middle part of the token. The default is the router's module, or else `index`.
            description: Text to publish exactly as it is, in place of the class's docstring.
            member_names: The schema names of an enum's members, by Python name. If you list an alias of a member, the
                alias is published too.
            config_token: A second token, such as `acme:config:proxy`. The type is published again under that token, and
                the schema's `config` section refers to it. Providers that are bridged from Terraform have such pairs.
        """
        return self._decorator("type", cls, options, TypeOptions.__annotations__)

    def _decorator(
        self, kind: str, target: Any, options: dict[str, Any], allowed: Collection[str], **fixed: Any
    ) -> Any:
        """`fixed` has the options that the decorator sets itself."""
        for option in options.keys() - allowed:
            raise TypeError(f"@provider.{kind} has no option {option!r}; its options are {', '.join(allowed)}")
        caller = sys._getframe(2)
        local = {} if caller.f_locals is caller.f_globals else dict(caller.f_locals)

        def register(target: Any, depth: int = 1) -> Any:
            if not callable(target):
                raise TypeError(
                    f"@provider.{kind} got {target!r} in place of a class or function; "
                    "give each option by keyword, as in option=value"
                )
            chosen = _class_options(target, options) | options if kind in ("resource", "component") else options
            if chosen.get("description") is not None:
                target.__purvey_description__ = chosen["description"]
            bind_names(target, sys._getframe(depth))
            self._entries.append(Registration(kind, target, chosen | fixed, local))
            return target

        return register if target is None else register(target, depth=3)

    def _size(self, within: "tuple[Router, ...]" = ()) -> int:
        """Counts the entries here and in the routers that are included as objects.

        The provider builds its catalog again when this count has changed.
        """
        routers = (it.target for it in self._entries if isinstance(it.target, Router) and it.target not in within)
        return len(self._entries) + sum(router._size((*within, self)) for router in routers)


@overload
def method(function: F, /) -> F: ...
@overload
def method(*, name: str | None = None, deprecated: str | None = None, plain: bool = False) -> Callable[[F], F]: ...
def method(
    function: Any = None, /, *, name: str | None = None, deprecated: str | None = None, plain: bool = False
) -> Any:
    """Lets programs call a method of a component, of a custom resource or of the config class.

    ```python
    @provider.component
    class Site(Component):
        url: Output[str]

        def construct(self, args: None) -> None:
            self.url = Output.from_input("https://example.com")

        @method
        def page_url(self, slug: Input[str]) -> Output[str]:
            return Output.concat(self.url, "/", slug)
    ```

    The method's schema comes from its signature, so annotate every parameter and the result. The method may be `def` or
    `async def`. What it can use depends on its class:

    - In a component, `self` has the outputs, the config and the clients, but nothing else that `construct` set. The
      method can take `Input` arguments, and it can declare resources.
    - In a custom resource, `self` is a fresh instance. Add a parameter named `id` or `state` to get the resource's ID
      or state. The arguments are plain values.
    - In the config class, `self` is the config of the provider on which the program calls the method. The arguments are
      plain values.

    Args:
        name: The method's schema name. The default is its Python name in camelCase.
        deprecated: A message that marks the method as deprecated in the schema.
        plain: Whether the caller gets the returned object itself, and not an `Output` of it. It is allowed only on a
            component's method that returns a model with no `Input`, `Output` or `Secret` in it.
    """

    def mark(function: Any) -> Any:
        if isinstance(function, str):
            raise TypeError(f"@method takes its options by keyword; write @method(name={function!r})")
        function.__purvey_method__ = {"name": name, "deprecated": deprecated, "plain": plain}
        return function

    return mark if function is None else mark(function)


_SEVERAL = (list, tuple, set, frozenset, dict)
_INHERITED: dict[str, Any] = {
    "delete_before_replace": (int, str),
    "refresh_before_update": (int, str),
    "migrations": (Migration, *_SEVERAL),
    "lookup": type,
    "id": str,
    "lock": str,
}
_OWN: dict[str, Any] = {"aliases": (str, *_SEVERAL), "deprecated": str, "description": str}


def _class_options(cls: Any, given: Collection[str]) -> dict[str, Any]:
    """Returns the options that a resource or component sets as class attributes.

    An attribute counts if its value could be meant as the option, and is then checked as a keyword is. So a string for
    `aliases` is refused, and `lock = threading.Lock()` is left alone.
    """
    own = getattr(cls, "__dict__", {})
    for option in ("name", "module"):
        if option not in given and isinstance(own.get(option), str):
            # Warn, and do not use the attribute. The class may have it for another purpose, and its token must not
            # change because of that.
            message = f"{cls.__name__}.{option} does not choose its token; pass {option}= to the decorator"
            warnings.warn(message, stacklevel=4)
    found = {option: getattr(cls, option, None) for option in _INHERITED} | {option: own.get(option) for option in _OWN}
    classes = _INHERITED | _OWN
    # `Lookup[str]` is no class, but `get_origin` gives the one that it was made from.
    return {option: value for option, value in found.items() if isinstance(get_origin(value) or value, classes[option])}
