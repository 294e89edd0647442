"""Which packages a plugin gets, at which versions, and where the builder downloads from. All servers here are local."""

import hashlib
import json
import os
import sys
import tarfile
import zipfile
from importlib import metadata

import pytest

from purvey._cli.origin import purvey_requirement
from purvey._cli.shipping import cache, platforms
from tests.sdk.cli.support import TINY, activated, purvey, refusal, serving, write
from tests.support.sdks import run

SOURCE = ("--source", "--platform", "linux-amd64")


def wheel(folder, name, version, *requires, tag="py3-none-any"):
    folder.mkdir(exist_ok=True)
    info, file = f"{name}-{version}.dist-info", folder / f"{name}-{version}-{tag}.whl"
    files = {
        f"{name}.py": f"BUILT = '{version} {tag}'",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {each}\n" for each in requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    with zipfile.ZipFile(file, "w") as archive:
        for place, text in files.items():
            archive.writestr(place, text)
        archive.writestr(f"{info}/RECORD", "".join(f"{place},,\n" for place in [*files, f"{info}/RECORD"]))
    return file


def install(site, *wheels):
    """The environment of an author who has installed these from an index."""
    for file in wheels:
        zipfile.ZipFile(file).extractall(site)
    return activated() | {"PYTHONPATH": str(site)}


def requirements(folder, env=None):
    with tarfile.open(folder / purvey("build", *SOURCE, cwd=folder, env=env).stdout.strip()) as tar:
        return tar.extractfile("requirements.txt").read().decode().splitlines()


@pytest.mark.parametrize(
    ("files", "first"),
    [
        ({"p.py": TINY + "def later():\n    import iniconfig"}, []),
        ({"pyproject.toml": "\ufeff[project]\r\ndependencies = ['iniconfig']\r\n"}, ["iniconfig"]),
        ({"pyproject.toml": "[build-system]\n[project]\ndependencies = ['iniconfig']"}, ["."]),
        (
            {"requirements.txt": "-r more.txt", "more.txt": "iniconfig>=1  # Names.\n-r requirements.txt"},
            ["-r more.txt"],
        ),
    ],
)
def test_a_source_plugin_pins_what_is_installed(tmp_path, files, first):
    lines = requirements(write(tmp_path, {"p.py": TINY} | files))
    assert lines[: len(first)] == first
    pins = [f"{name}=={metadata.version(name)}" for name in ("iniconfig", "pulumi", "grpcio", "pydantic")]
    assert {*pins, purvey_requirement()} <= set(lines)
    assert not any(line.startswith("pytest") for line in lines)


def test_what_a_library_loads_is_carried_unless_it_is_for_a_command_line(tmp_path):
    lines = requirements(write(tmp_path, {"p.py": "import httpx, psycopg" + TINY}))
    names = {line.partition("==")[0].lower() for line in lines}
    assert {"httpx", "psycopg-binary"} <= names and not {"rich", "pygments"} & names


def test_requirements_as_powershell_saves_them(tmp_path):
    (write(tmp_path, {"p.py": TINY}) / "requirements.txt").write_text("iniconfig\r\n", "utf-16", newline="")
    assert {"iniconfig", f"iniconfig=={metadata.version('iniconfig')}"} <= set(requirements(tmp_path))


def test_a_pin_keeps_to_the_systems_that_need_the_package(tmp_path):
    project = write(tmp_path, {"p.py": TINY, "requirements.txt": "iniconfig; sys_platform == 'darwin'"})
    [pin] = [line for line in requirements(project) if line.startswith("iniconfig==")]
    assert "darwin" in pin and "linux" not in pin and "win32" not in pin


def test_a_pin_keeps_to_the_pythons_that_can_have_that_version(tmp_path):
    write(tmp_path, {"site/late-2.dist-info/METADATA": "Name: late\nVersion: 2\nRequires-Python: >=3.12,<4\n"})
    project = write(tmp_path / "project", {"p.py": TINY, "requirements.txt": "late"})
    assert 'late==2 ; python_full_version >= "3.12"' in requirements(project, install(tmp_path / "site"))


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"requirements.txt": "iniconfig==0.1"}, "requirements.txt asks for iniconfig==0.1, but "),
        (
            {"requirements.txt": "iniconfig", "uv.lock": "[[package]]\nname='iniconfig'\nversion='0.1'"},
            "uv.lock has iniconfig 0.1, ",
        ),
    ],
)
def test_an_environment_that_differs_from_the_project_is_refused(tmp_path, files, reason):
    assert reason in refusal("build", cwd=write(tmp_path, {"p.py": TINY} | files))


def editable(site, name, source, *lines):
    """The environment of an author who has run `pip install -e` on a project that has a `src` folder."""
    info = f"{name}-1.dist-info"
    files = {
        f"{info}/METADATA": "\n".join([f"Name: {name}", "Version: 1", *lines]),
        f"{info}/direct_url.json": json.dumps({"url": source.as_uri(), "dir_info": {"editable": True}}),
        f"{info}/RECORD": f"{name}.pth,,",
        f"{name}.pth": str(source / "src"),
    }
    return activated() | {"PYTHONPATH": os.pathsep.join([str(write(site, files)), str(source / "src")])}


def test_a_path_keeps_its_extras_and_a_file_outside_the_plugin_is_copied_in(tmp_path):
    env = editable(tmp_path / "site", "zz_lib", tmp_path / "lib", "Requires-Dist: iniconfig; extra == 'ini'")
    write(tmp_path, {"common.txt": "-e ./lib[ini]\npluggy", "a/requirements.txt": "-r ../common.txt", "a/p.py": TINY})
    lines = requirements(tmp_path / "a", env)
    assert {"pluggy", f"iniconfig=={metadata.version('iniconfig')}"} <= set(lines) and "-r ../common.txt" not in lines


SOURCES = """
from pathlib import Path
from purvey._cli.shipping import environment, files
from purvey._cli.shipping.project import load_project

project = load_project("src/zz_own", None)
chosen = files.choose(project, [".well-known"], ["token.json"], Path("dist"))
for path in sorted(environment.editable_modules(environment.installed()["zz-acme"])):
    print(*files.of_package(path, project, chosen).files)
"""


def test_a_package_that_is_used_from_its_source_is_whole_and_obeys_include_and_exclude(tmp_path):
    own = dict.fromkeys(["token.json", ".well-known/a", "tests/key.pem"], "")
    write(tmp_path / "src/zz_own", own | {"__init__.py": TINY, "__main__.py": "from zz_own import provider"})
    write(tmp_path / "src", {"zz_space/inner/__init__.py": "", "zz_single.py": ""})
    env = editable(tmp_path / "site", "zz_acme", tmp_path)
    assert run(sys.executable, "-c", SOURCES, cwd=tmp_path, env=env).split() == [
        *("zz_own/.well-known/a", "zz_own/__init__.py", "zz_own/__main__.py"),
        *("zz_single.py", "zz_space/inner/__init__.py"),
    ]


GATHER = """
import json
from pathlib import Path
from purvey._cli.shipping import archives, executable, files, platforms
from purvey._cli.shipping.dependencies import Dependencies
from purvey._cli.shipping.project import load_project

project, mac = load_project(".", None), platforms.PLATFORMS["darwin-arm64"]
chosen = files.choose(project, [], [], Path("dist"))
found, lacking = executable.packages(project, chosen, Dependencies(project, chosen.files), mac)
files = {name: archives.read(file).decode() for each in found for name, file in each.files.items() if name[:3] == "zz_"}
print(json.dumps([files, lacking]))
"""


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_another_platform_gets_its_own_wheels_at_the_tested_versions(tmp_path, installer):
    index, mac, other = tmp_path / "index", "py3-none-macosx_11_0_arm64", "py3-none-linux_s390x"
    for name, version, tag in [("zz_fast", 1, mac), ("zz_fast", 2, mac), ("zz_stuck", 2, mac)]:
        wheel(index, name, version, tag=tag)
    for version in (3, 4):
        wheel(index, "zz_mac", version, "zz_deep")
    wheel(index, "zz_deep", 5)
    needs = (
        "zz_fast",
        "zz_mac; sys_platform == 'darwin'",
        "zz_win; os_name == 'nt' and extra == 'x'",
        "zz_stuck; extra == 'y'",
    )
    tested = [
        wheel(tmp_path, "zz_pure", 1, *needs),
        *(wheel(tmp_path, n, 1, tag=other) for n in ("zz_fast", "zz_stuck")),
    ]
    env = install(tmp_path / "site", *tested, wheel(tmp_path, "zz_unused", 1), wheel(tmp_path, "purvey", 9))
    (tmp_path / "site/purvey.py").unlink()
    write(tmp_path, {"site/purvey-9.dist-info/INSTALLER": installer})
    settings = {"pip": {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(index)}, "uv": {}}[installer]
    files = {"requirements.txt": "zz_pure[y]", "poetry.lock": "[[package]]\nname = 'zz-mac'\nversion = '3'"}
    files |= {"uv.toml": f"no-index = true\nfind-links = [{json.dumps(str(index))}]"} if installer == "uv" else {}
    project = write(tmp_path / "project", {"p.py": TINY, **files})
    script = "import purvey._cli.shipping.environment as it; it.usage = lambda *_: it.Usage(set(), set(), set(), set())"
    env |= settings | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    got, lacking = json.loads(run(sys.executable, "-c", script + GATHER, cwd=project, env=env))
    assert {name: text for name, text in got.items() if name.endswith(".py")} == {
        "zz_pure.py": "BUILT = '1 py3-none-any'",
        "zz_fast.py": f"BUILT = '1 {mac}'",
        "zz_mac.py": "BUILT = '3 py3-none-any'",
        "zz_deep.py": "BUILT = '5 py3-none-any'",
    }
    assert lacking == [f"zz_stuck 1 has no wheel for darwin-arm64 and Python {platforms.PYTHON}"]


@pytest.fixture
def mirror(tmp_path):
    """The address of a conda mirror whose Python does not match its hash."""
    for subdir in ("noarch", *(each.subdir for each in platforms.BUILT)):
        build = "0_cpython" if sys.version_info < (3, 13) else f"0_cp{platforms.PYTHON.replace('.', '')}"
        shared = {"version": f"{platforms.PYTHON}.0", "build": build, "build_number": 0, "depends": [], "size": 8}
        shared |= {"subdir": subdir, "sha256": hashlib.sha256(b"original").hexdigest()}
        names = ("python", "libstdcxx") if subdir != "noarch" else ()
        records = {f"{name}-{shared['version']}-{build}.conda": shared | {"name": name} for name in names}
        index = json.dumps({"info": {"subdir": subdir}, "packages": {}, "packages.conda": records})
        write(tmp_path / "mirror/conda-forge" / subdir, {"repodata.json": index, **dict.fromkeys(records, "tampered")})
    with serving(tmp_path / "mirror") as address:
        yield address


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps its cache where XDG_CACHE_HOME says")
@pytest.mark.parametrize(
    "condarc",
    [
        "channel_alias: URL",
        "\ufeffcustom_channels:\r\n  conda-forge: URL/\r\n",
        "channels: [defaults, URL/conda-forge]",
        "mirrored_channels: {conda-forge: [URL/conda-forge]}",
    ],
)
def test_python_comes_from_the_users_mirror_and_must_match_its_hash(tmp_path, mirror, condarc):
    write(tmp_path, {"home/.condarc": condarc.replace("URL", mirror), "project/p.py": TINY})
    env = {name: value for name, value in activated().items() if not name.startswith(("CONDA", "MAMBA", "XDG_"))}
    said = refusal("build", cwd=tmp_path / "project", env=env | {"HOME": str(tmp_path / "home")})
    assert "Downloading Python" in said and ".conda does not have the SHA-256 that the index" in said
    assert not list(tmp_path.glob("home/.cache/purvey/build/python-*"))


def test_a_damaged_entry_of_the_cache_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "folder", lambda: tmp_path)
    assert cache.cached("a", 1, lambda: {"file": b"first"}) == {"file": b"first"}
    assert cache.cached("a", 1, dict) == {"file": b"first"}
    [entry] = map(tmp_path.joinpath, os.listdir(tmp_path))
    entry.write_bytes(entry.read_bytes().replace(b"first", b"f1rst"))
    assert cache.cached("a", 1, lambda: {"file": b"again"}) == {"file": b"again"}
