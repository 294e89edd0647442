import posixpath
import re

import hypothesis
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from purvey_codegen.docs import render_docs
from purvey_codegen.docs.registry import registry_pages
from purvey_schema.index import Index
from purvey_schema.load import read_document
from purvey_schema.parsing import parse
from tests.schema.support import BASE, BOX, IN, STRING, array, each_public_schema, edited, enum, record, ref

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def pages(*edits):
    return render_docs(parse(edited(*edits)))


def tokens(page):
    return [part for token in MARKDOWN.parse(page) for part in (token, *(token.children or ()))]


def headings(page):
    return re.findall(r"<h\d>(.*?)</h\d>", MARKDOWN.render(page), re.DOTALL)


def example(page):
    return yaml.safe_load(next(it.content for it in tokens(page.partition("\n## Usage\n")[2]) if it.type == "fence"))


def linked_pages(site):
    """Return the pages that links lead to, having seen that nothing else in the site is active."""
    targets = set()
    for path, page in site.items():
        for token in tokens(page):
            assert token.type not in ("html_block", "html_inline", "image"), (path, token.content)
            if token.type == "link_open" and not re.match("https?://", token.attrs["href"]):
                targets.add(posixpath.normpath(posixpath.join(posixpath.dirname(path), token.attrs["href"])))
    return targets


@each_public_schema
def test_public_schemas_get_linked_pages_and_examples(path):
    package = parse(read_document(path))
    site = render_docs(package)
    assert len(site) == 2 + len(package.resources) + len(package.functions) + len(package.types)
    assert linked_pages(site) == set(site)
    examples = [example(page)["resources"]["example"] for name, page in site.items() if name.startswith("resources/")]
    assert {it["type"]: set(it.get("properties", ())) for it in examples} == {
        token: set(resource.required_inputs) for token, resource in package.resources.items()
    }


def test_resource_page():
    label = STRING | {"description": "Its name.", "secret": True, "deprecationMessage": "Use tags."}
    page = pages({f"{IN} label": label, f"{IN} tags": array(ref("Size"))})["resources/Box.md"]
    assert headings(page) == ["Box", "Usage", "Inputs", "Outputs", "Methods"]
    assert "- **`label`**: string (required; secret)\n\n  **Deprecated.** Use tags.\n\n  Its name.\n" in page
    assert "- **`tags`**: list of [Size](../types/Size.md) (optional)" in page
    assert "- [open](../functions/Box-open.md)" in page


def test_example_fills_nested_required_inputs():
    page = pages({f"{BOX} requiredInputs": ["lid", "tags"], "types p:index:Lid required": ["size"]})["resources/Box.md"]
    assert example(page)["resources"]["example"]["properties"] == {"lid": {"size": "small"}, "tags": ["my-tags"]}


def test_example_of_a_type_that_doubles_at_each_level_stays_small():
    tree = record("a", "b", a=array(ref("Lid")), b=array(ref("Lid")))
    assert len(pages({"types p:index:Lid": tree, f"{BOX} requiredInputs": ["lid"]})["resources/Box.md"]) < 10_000


def for_the_registry(*edits):
    """The front matter and the body of each page."""
    written = registry_pages(Index(parse(edited(*edits))))
    parts = {name: text.removeprefix("---\n").split("\n---\n", 1) for name, text in written.items()}
    return {name: (yaml.safe_load(head), body) for name, (head, body) in parts.items()}


def test_the_registrys_pages_say_how_to_install_and_configure():
    token = STRING | {"secret": True, "description": "Signs in.", "defaultInfo": {"environment": ["P_TOKEN"]}}
    written = for_the_registry(
        {
            "displayName": "P: boxes",
            "version": "1.2.0",
            "description": "Keeps a {{% ref #/types/p:index:Lid %}}.",
            "pluginDownloadURL": "https://example.com/a b",
            "config": {"variables": {"token": token, "size": ref("Size")}},
        }
    )
    (head, overview), (other, setup) = written["_index.md"], written["installation-configuration.md"]
    assert (head["title"], head["layout"], other["layout"]) == ("P: boxes", "package", "package")
    assert head["meta_desc"] and other["meta_desc"]
    assert "Keeps a Lid." in overview and "type: p:index:Box" in overview
    assert [line for it in tokens(setup) if it.type == "fence" for line in it.content.splitlines()] == [
        "pulumi package add p@1.2.0 --server 'https://example.com/a b'",
        "pulumi plugin install resource p 1.2.0 --server 'https://example.com/a b'",
        "pulumi config set --secret p:token VALUE",
        "pulumi config set p:size VALUE",
        "export P_TOKEN=VALUE",
    ]
    assert "Signs in." in setup and linked_pages({"a": overview, "b": setup}) == set()


def test_description_keeps_its_markdown():
    text = (
        "{{% examples %}}\n## Try\n*Use* `<a>` or [this](https://example.com/a_b), not <b> or [that](javascript:x). "
        "See {{% ref #/types/p:index:Lid/properties/tint %}}.\n\n```go\nx := <-c\n```\n{{% /examples %}}"
    )
    assert (
        "<p><strong>Try</strong></p>\n<p><em>Use</em> <code>&lt;a&gt;</code> or "
        '<a href="https://example.com/a_b">this</a>, not &lt;b&gt; or [that](javascript:x). '
        'See <a href="../types/Lid.md">Lid.tint</a>.</p>\n<pre><code class="language-go">x := &lt;-c\n</code></pre>\n'
        "<h2>Usage</h2>"
    ) in MARKDOWN.render(pages({f"{BOX} description": text})["resources/Box.md"])


@pytest.mark.parametrize(
    "token", ["p:../../..:../../x", "p:/etc:/x", "p:a\\b:C:\\x", "p:index:nul", "p:é:" + "x" * 400, ""]
)
def test_a_token_never_chooses_a_path(token):
    site = render_docs(parse({"name": "p", "resources": {token: {}}}))
    (path,) = site.keys() - {"README.md", "provider.md"}
    assert re.fullmatch(r"resources/([\w-]{1,80}/)?(?!nul\.)[\w-]{1,80}\.md", path, re.ASCII)
    assert linked_pages(site) == set(site)


def test_names_that_differ_in_case_get_different_files():
    site = pages({"types p:index:lid": record(), "types p:index:LID": record()})
    assert len({path.lower() for path in site}) == len(pages()) + 2


PIECES = [
    *(
        "<script>",
        "<!--",
        "-->",
        "<img src=x>",
        "![i](https://e.com/i)",
        "[a](x.md)",
        "[a]: x.md",
        "[a]",
        "<https://e.com>",
    ),
    *(
        "](https://e.com)",
        "{{% ref #/types/p:index:Lid %}}",
        "{{% example %}}",
        "</span>",
        "`<b>`",
        "`a|<b>`",
        "\n-|-\n",
    ),
    *("`", "``", "```", "~~~", "\\", "\n", "\n\n", "\r", "    ", "\t", " ", "# ", "> ", "- ", "1. ", "===", "-", "|"),
    *("!", "[", "]", "(x.md)", "*", "a"),
]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join))
@hypothesis.example("!![i](https://e.com/i)")
def test_any_text_stays_text(text):
    described = {"description": text, "deprecationMessage": text}
    site = pages(
        {
            "displayName": text,
            "description": text,
            "homepage": text,
            BOX: BASE["resources"]["p:index:Box"] | described | {"requiredInputs": [text]},
            IN: {text: STRING | described | {"default": text}},
            "types p:index:Size": enum(text),
        }
    )
    assert linked_pages(site) == set(site)
    written = for_the_registry({"displayName": text, "description": text, "config": {"variables": {text: STRING}}})
    assert [head["layout"] for head, _ in written.values()] == ["package", "package"]
    assert linked_pages({name: body for name, (_, body) in written.items()}) == set()
    assert headings(site["resources/Box.md"]) == ["Box", "Usage", "Inputs", "Outputs", "Methods"]
