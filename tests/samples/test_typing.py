"""Authors' code passes both type checkers as it stands, and both refuse a wrong handler or a misspelt child."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import purvey
import purvey.rest
import purvey.testing
from tests.docs.pages import PAGES, blocks, name_of, python_blocks
from tests.samples.support import SAMPLES, load
from tests.support import sdks
from tests.support.engine_tools import ROOT
from tests.support.sdks import RECENT_PULUMI

SOURCES = sorted(SAMPLES.rglob("*.py"))
MISTAKES = Path(__file__).with_name("typing_mistakes.py")
PAGES_WITH_PROGRAMS = ("reference/methods",)
UNTYPED_ON_PURPOSE = ("packages", "move-from-dynamic-providers")
COMPONENT_PAGES = ("reference/components", "how-to/move-from-the-component-host", *PAGES_WITH_PROGRAMS)


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    """A folder for each sample, one for the mistakes and one for the manual, away from this project's own settings."""
    folder = tmp_path_factory.mktemp("typing")
    shutil.copytree(SAMPLES, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    (folder / "mistakes").mkdir()
    shutil.copy(MISTAKES, folder / "mistakes")
    (folder / "manual").mkdir()
    for page in COMPONENT_PAGES:
        code = "\n\n".join(python_blocks(ROOT / f"docs/{page}.md"))
        (folder / "manual" / f"{re.sub('[-/]', '_', page)}.py").write_text(code)
    for page in PAGES_WITH_PROGRAMS:
        (program,) = blocks((ROOT / f"docs/{page}.md").read_text(), "py")
        (folder / "manual" / f"{re.sub('[-/]', '_', page)}_program.py").write_text(program)
    return [path for path in sorted(folder.iterdir()) if path.is_dir()]


@pytest.fixture(scope="module")
def sdk(gensdk, tmp_path_factory):
    """What the consumer program in Python, the platform sample and the manual's programs import."""
    folder = tmp_path_factory.mktemp("sdk")
    for page in PAGES_WITH_PROGRAMS:
        (folder / "library.py").write_text(python_blocks(ROOT / f"docs/{page}.md")[0])
        sdks.install_python(gensdk, folder, sdks.schema_of(folder / "library.py"))
    sdks.install_python(gensdk, folder, load("files").schema())
    return sdks.install_python(gensdk, folder, load("postgres").schema())


def output(*command, **options):
    done = subprocess.run([sys.executable, "-m", *command], capture_output=True, text=True, **options)
    assert done.returncode == 0 or (done.returncode == 1 and done.stdout), done.stdout + done.stderr
    return done.stdout


def mypy(roots, sdk):
    """One run for each, since their modules share names."""
    for root in roots:
        flags = ["--strict", "--config-file=", "--output=json", "--cache-dir=../.mypy_cache"]
        text = output("mypy", *flags, ".", cwd=root, env=os.environ | {"PYTHONPATH": str(sdk)})
        found = map(json.loads, text.strip().splitlines())
        yield from ((root / item["file"], item["line"], item["message"]) for item in found)


def pyright(roots, sdk):
    environments = [{"root": root.name, "extraPaths": [str(sdk)]} for root in roots]
    config = roots[0].with_name("pyrightconfig.json")
    config.write_text(json.dumps({"typeCheckingMode": "strict", "executionEnvironments": environments}))
    found = json.loads(output("pyright", "--outputjson", "--pythonpath", sys.executable, "--project", config))
    for item in found["generalDiagnostics"]:
        yield Path(item["file"]), item["range"]["start"]["line"] + 1, item["message"]


@pytest.mark.engine
@pytest.mark.parametrize("checker", [mypy, pyright])
def test_a_checker_finds_every_planted_mistake_and_nothing_in_the_samples(checker, roots, sdk):
    errors = list(checker(roots, sdk))
    unplanned = [f"{file}:{line}: {message}" for file, line, message in errors if file.name != MISTAKES.name]
    assert not unplanned, "\n".join(unplanned)
    lines = MISTAKES.read_text().splitlines()
    assert {lines[line - 1] for _, line, _ in errors} == {line for line in lines if "# wrong" in line}


@RECENT_PULUMI
def test_the_code_that_readers_copy_from_the_manual_passes_mypy(tmp_path):
    """A project from `purvey new` runs `mypy --strict`, on its tests too."""
    for page in PAGES:
        if page.parent.name not in ("api", "tutorial") and page.stem not in UNTYPED_ON_PURPOSE:
            # That page starts with an earlier release, whose classes the later one defines again.
            code = python_blocks(page)[2 if page.stem == "rename-a-field-or-a-type" else 0 :]
            (tmp_path / f"{re.sub(r'[^a-z]', '_', name_of(page))}.py").write_text("\n\n".join(code))
    assert list(mypy([tmp_path], "")) == []


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: str(source.relative_to(SAMPLES)))
def test_a_sample_silences_no_checker_and_imports_only_public_names(source):
    text = source.read_text()
    assert not re.search(r"#\s*(type|mypy|pyright):|\bcast\(|no_type_check", text)
    public = {module.__name__: module.__all__ for module in (purvey, purvey.rest, purvey.testing)}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("purvey"):
            assert {alias.name for alias in node.names} <= set(public.get(node.module, ()))
        elif isinstance(node, ast.Import):
            assert not [alias.name for alias in node.names if alias.name.startswith("purvey")]
