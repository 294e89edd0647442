"""Generates and installs consumer SDKs with Pulumi's own generators."""

import importlib.metadata
import json
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.version import Version

BIN = Path(sys.executable).parent

_PULUMI = Version(importlib.metadata.version("pulumi"))

RECENT_PULUMI = pytest.mark.skipif(Version("3.272") > _PULUMI, reason="needs a feature of a later `pulumi` package")

MARKS_UNKNOWN_SECRETS = Version("3.261") <= _PULUMI
"""An older runtime sends a secret that is not known yet as a plain unknown."""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def schema_of(target, **options):
    return json.loads(run(BIN / "purvey", "schema", target, **options))


def generate(gensdk, language, folder, schema, *referenced):
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{found['name']}.schema.json" for found in (schema, *referenced)]
    for file, found in zip(files, (schema, *referenced), strict=True):
        file.write_text(json.dumps(found))
    source = folder / f"{schema['name']}-{language}"
    run(gensdk, language, source, *files)
    return source


def install_python(gensdk, folder, schema, *referenced):
    """The folder to put on PYTHONPATH. An SDK reads its version from its metadata, so it has to be installed."""
    source = generate(gensdk, "python", folder, schema, *referenced)
    (source / "README.md").touch()
    options = ["--offline", "--no-deps", "--no-build-isolation", "--python", sys.executable]
    run(BIN / "uv", "pip", "install", *options, "--target", folder / "site", source)
    return folder / "site"
