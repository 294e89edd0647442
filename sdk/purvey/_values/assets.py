"""Defines `Asset` and `Archive`, the files and sets of files that programs pass to resources."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import CoreSchema, core_schema

from purvey._errors import ProviderError

EMPTY_HASH = hashlib.sha256().hexdigest()
EMPTY_ARCHIVE_HASH = hashlib.sha256(bytes(1024)).hexdigest()
"""The engine hashes an archive as a tar stream, which ends in two empty blocks."""


@dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)
class _Content:
    """The fields that `Asset` and `Archive` share. Each subclass generates its own dataclass methods."""

    path: str | None = None
    uri: str | None = None
    hash: str | None = None

    def __post_init__(self) -> None:
        """Converts a `pathlib.Path` or a URL object to a string."""
        if isinstance(self.path, os.PathLike):
            object.__setattr__(self, "path", os.fspath(self.path))
        if self.uri is not None:
            object.__setattr__(self, "uri", str(self.uri))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        return core_schema.is_instance_schema(cls)


@dataclass(frozen=True, kw_only=True)
class Asset(_Content):
    """The content of one file, which a program passes to a resource.

    ```python
    class PageArgs(Model):
        body: Asset


    assert PageArgs(body=Asset(text="hello")).body.read_bytes() == b"hello"
    ```

    An asset has one of `text`, `path` and `uri`. purvey compares assets by their hashes. An asset that comes back from
    the stack, as in the `state` that a handler gets, has a `hash` and no content. Each argument is also a read-only
    attribute.

    Args:
        path: The path of a local file.
        uri: The address of a remote file.
        hash: The SHA-256 of the content. The engine adds it.
        text: The content itself.
    """

    text: str | None = field(default=None, repr=False)

    def read_bytes(self) -> bytes:
        """Returns the content of an asset that has a `text` or a `path`.

        It raises `ProviderError` if the asset has a `uri`, which you have to fetch yourself, or if it has only a hash.
        """
        if self.text is not None:
            return self.text.encode()
        if self.path is not None:
            return Path(self.path).read_bytes()
        if self.uri is not None:
            raise ProviderError("read_bytes() cannot read a remote asset; fetch its `uri` instead")
        raise ProviderError(
            "this asset has only a hash, because a stack does not store an asset's content; "
            "read the content from the `args` of check, create or update"
        )


@dataclass(frozen=True, kw_only=True)
class Archive(_Content):
    """A set of files, which a program passes to a resource.

    ```python
    class SiteArgs(Model):
        files: Archive


    args = SiteArgs(files=Archive(assets={"index.html": Asset(text="hello")}))
    ```

    An archive has one of `assets`, `path` and `uri`. purvey compares archives by their hashes. An archive that comes
    back from the stack, as in the `state` that a handler gets, has a `hash` and no content. Each argument is also a
    read-only attribute.

    Args:
        path: The path of a local folder, tar file or zip file.
        uri: The address of a remote archive.
        hash: The SHA-256 of the content. The engine adds it.
        assets: The assets and archives that this archive contains, by name.
    """

    assets: Mapping[str, Asset | Archive] | None = field(default=None, hash=False)


def has_content(item: Asset | Archive) -> bool:
    inline = item.text if isinstance(item, Asset) else item.assets
    return inline is not None or item.path is not None or item.uri is not None


def digest(item: Asset | Archive) -> str | None:
    """Returns the hash that the engine gave. If it gave none, computes the hash of a text or local file asset."""
    if item.hash is None and isinstance(item, Asset) and (item.text is not None or Path(item.path or "").is_file()):
        return hashlib.sha256(item.read_bytes()).hexdigest()
    return item.hash
