import json
import runpy
from pathlib import Path

FILE = Path(__file__).with_name("tables.py")


def release(folder, number):
    """The provider's file, as it is in this release."""
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "tables.py"
    file.write_text(FILE.read_text().replace("RELEASE = 1\n", f"RELEASE = {number}\n"))
    return file


def provider_of(file):
    return runpy.run_path(str(file))["provider"]


def describe(folder, name, version="1.0.0", **tables):
    """The file that the provider's `load` reads."""
    file = folder / f"{name}.tables"
    file.write_text(json.dumps({"name": name, "version": version, "tables": tables}))
    return str(file)


def rows(folder):
    return sorted(file.stem for file in folder.glob("*.row"))
