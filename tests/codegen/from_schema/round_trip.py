"""Generates a provider from a schema, and reads the schema back from its source."""

import subprocess
import sys

from purvey._cli.target import load_provider
from purvey_codegen.from_schema import generate
from purvey_codegen.output import write_files
from purvey_schema.compare import compare
from purvey_schema.parsing import parse


class RoundTrip:
    def __init__(self, document, folder):
        original = parse(document)
        generated = generate(original)
        write_files(folder, generated.files)
        self.folder, self.losses = folder, generated.losses
        self.files = {name: (folder / name).read_text("utf-8") for name in generated.files}
        self.source = "".join(text for name, text in self.files.items() if name.endswith(".py"))
        self.schema = derive(folder)
        self.changes = compare(original, parse(self.schema))

    @property
    def unlisted(self):
        """The changes that are neither at nor under the place of a loss."""
        places = {loss.place for loss in self.losses}
        return [str(it) for it in self.changes if not any(it.place[:end] in places for end in range(len(it.place) + 1))]


def derive(folder):
    """The schema of the provider in `folder`, whose modules are forgotten afterwards."""
    path, before = list(sys.path), set(sys.modules)
    try:
        return load_provider(str(folder)).schema()
    finally:
        sys.path[:] = path
        for name in sys.modules.keys() - before:
            if str(getattr(sys.modules[name], "__file__", "")).startswith(str(folder)):
                del sys.modules[name]


def tool(*arguments, **options):
    """What a Python tool complains of, or nothing."""
    done = subprocess.run([sys.executable, "-m", *map(str, arguments)], capture_output=True, text=True, **options)
    return done.stdout + done.stderr if done.returncode else ""
