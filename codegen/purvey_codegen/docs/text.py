"""Puts a schema's text into a page, escaped so that it cannot change the rest of the page.

A description is Markdown, and keeps its emphasis, lists, tables, code and web links. Code and links are recognised and
rewritten, and every other character that could open a tag, link or fence is escaped. So no description can add HTML to
a page, load an image, or swallow what follows it.
"""

import re
from collections.abc import Callable
from urllib.parse import quote

from purvey_schema.findings import printable
from purvey_schema.markdown import CODE_SPAN, Code, blocks
from purvey_schema.refs import DOC_REF

# Markup for Pulumi's own site, which holds nothing for a reader.
_WRAPPERS = re.compile(r"\{\{% */?examples? *%\}\}|<!--[^<>]*-->|<span pulumi-lang[^<>]*>|</span>|<break>")
_URL = r"https?://[^\s<>()]{1,2000}"
_INLINE = re.compile(
    rf"(?P<escaped>\\[!-/:-@\[-_{{-~])|{CODE_SPAN}|{DOC_REF}|<(?P<bare>{_URL})>"
    rf"|!?\[(?P<label>[^\[\]]{{1,500}})\]\((?P<url>{_URL})\)|\\`|[\\`<\[\]]|~(?=~~)|(?<=\{{)[{{%]|!(?=[<{{]|!\[)"
)
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
# Matches a heading's # or its underline, even after list or quote marks.
_HIDDEN_HEADING = re.compile(r"^((?:[\s>]|[-+*](?=\s)|\d+[.)])*+)(#|=+\s*$|-+\s*$)|^([\s>]*+)(-\s*$)")
_TABLE_RULE = re.compile(r"^[ \t>|:]*+-[ \t|:-]*$", re.MULTILINE)


def escape(text: str) -> str:
    """Write a name or other plain text on one line."""
    return re.sub(r"[\\*\[\]<>&#|~!{]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text)).replace("`", "&#96;")


def code(text: str) -> str:
    text = printable(text) or " "
    ticks = "`" * (_longest_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"{ticks}{text}{ticks}"


def fenced(language: str, lines: list[str]) -> list[str]:
    fence = "`" * max(3, _longest_ticks("\n".join(lines)) + 1)
    return [fence + re.sub(r"[^\w+#-]", "", language), *lines, fence]


def web_link(label: str, url: str) -> str:
    """Link a label that is already Markdown, if the address is on the web."""
    return f"[{label}]({quote(url, safe='%/:?#=&+@,;~')})" if re.match("https?://", url) else f"{label}: {code(url)}"


def prose(text: str, link: Callable[[str], str]) -> str:
    """Rewrite a description. `link` turns the target of a `{{% ref %}}` into Markdown."""
    lines: list[str] = []
    in_table = "|" in text and bool(_TABLE_RULE.search("\n".join(text.splitlines())))
    for block in blocks(text):
        if isinstance(block, Code):
            lines += fenced(block.language, block.lines)
            continue
        line = _WRAPPERS.sub("", block).rstrip()
        if heading := _HEADING.fullmatch(line):
            lines += [""] * bool(lines and lines[-1])
            lines += [f"**{_inline(heading[1].rstrip('# '), link, in_table)}**", ""]
        elif line or (lines and lines[-1]):
            line = _inline(line, link, in_table)
            lines.append(_HIDDEN_HEADING.sub(lambda it: f"{it[1] or it[3] or ''}\\{it[2] or it[4]}", line))
    return "\n".join(lines).strip("\n")


def _inline(line: str, link: Callable[[str], str], in_table: bool) -> str:
    def rewrite(found: re.Match[str]) -> str:
        if found["escaped"]:
            return found[0]
        if found["code"]:
            # A table would cut the span at the bar, and leave its halves as markup.
            return escape(found["code"]) if in_table and "|" in found["code"] else found[0]
        if found["target"]:
            return link(found["target"])
        if found["bare"]:
            return web_link(escape(found["bare"]), found["bare"])
        if found["url"]:
            label = _inline(found["label"].replace("{{%", "{{ %").replace("<", "&lt;"), link, in_table)
            return web_link(label, found["url"])
        return "&#96;" if found[0].endswith("`") else f"\\{found[0]}"

    return _INLINE.sub(rewrite, line)


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
