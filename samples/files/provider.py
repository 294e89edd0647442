"""A provider of text files, and of small web sites made of them."""

import hashlib
import hmac
from pathlib import Path
from typing import Annotated

from pulumi import Output

from purvey import Component, Env, Input, Model, Provider, ProviderError, Replace, Resource, Secret, method

provider = Provider("files", version="0.1.0")


class FileArgs(Model):
    path: Annotated[str, Replace()]
    """Where the file lives."""
    content: str


class FileState(FileArgs):
    size: int


@provider.resource(id="{path}")
class File(Resource[FileArgs, FileState]):
    """A text file on disk."""

    def create(self, args: FileArgs) -> FileState:
        size = Path(args.path).write_text(args.content, encoding="utf-8", newline="")
        return FileState(path=args.path, content=args.content, size=size)

    def read(self, id: str, state: FileState | None) -> FileState | None:
        if not Path(id).exists():
            return None
        content = Path(id).read_bytes().decode()  # read_text would turn "\r\n" into "\n".
        return FileState(path=id, content=content, size=len(content))

    def update(self, id: str, args: FileArgs, state: FileState) -> FileState:
        return self.create(args)

    def delete(self, id: str, state: FileState) -> None:
        Path(id).unlink(missing_ok=True)


class SiteArgs(Model):
    root: str  # A plain value, which is known when `construct` runs.
    title: Input[str]  # An Input, which may come from another resource and be unknown in a preview.


class Page(Model):
    path: Input[str]


@provider.component
class Site(Component[SiteArgs]):
    index: Output[str]

    def construct(self, args: SiteArgs) -> None:
        page = File.new(f"{self.context.name}-index", path=f"{args.root}/index.html", content=args.title)
        self.index = page.path

    @method
    def add_page(self, slug: str, body: Input[str]) -> Page:
        path = self.index.apply(lambda index: index.replace("index.html", f"{slug}.html"))
        return Page(path=File.new(f"{self.context.name}-{slug}", path=path, content=body).path)


@provider.config
class Config(Model):
    signing_key: Annotated[Secret[str] | None, Env("FILES_SIGNING_KEY")] = None
    """The key that `sign` uses."""


class Signature(Model):
    hex: str


@provider.function
def sign(config: Config, text: str) -> Signature:
    """Signs a text with the provider's key, using HMAC-SHA-256."""
    if config.signing_key is None:
        raise ProviderError("sign needs a key: pulumi config set --secret files:signingKey")
    return Signature(hex=hmac.new(config.signing_key.encode(), text.encode(), hashlib.sha256).hexdigest())


if __name__ == "__main__":
    provider.main()
