"""The provider's tests, which need no Pulumi CLI. Run `python -m pytest` in this folder."""

from pathlib import Path

from provider import File, FileArgs, Site, provider

from purvey.testing import Harness, check_lifecycle, explore


def test_file(tmp_path: Path) -> None:
    path = str(tmp_path / "a.txt")
    check_lifecycle(provider, File, [FileArgs(path=path, content="a"), FileArgs(path=path, content="b")])


def test_file_with_made_up_inputs(tmp_path: Path) -> None:
    explore(provider, File, values={"path": [str(tmp_path / "a.txt"), str(tmp_path / "b c.txt")]}, examples=20)


def test_site(tmp_path: Path) -> None:
    with Harness(provider) as harness:
        site = harness.up(Site, {"root": str(tmp_path), "title": "Home"}, name="docs")
        added = harness.call(Site.add_page, {"slug": "about", "body": "About us"}, on=site)

        assert site.child("docs-index").inputs["content"] == "Home"
        assert added.child("docs-about").parent == site.urn
        assert Path(str(added.value.path)) == tmp_path / "about.html"
        assert (tmp_path / "about.html").read_text() == "About us"
