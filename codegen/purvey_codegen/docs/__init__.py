"""Renders a package schema as reference pages in Markdown."""

from purvey_codegen.docs.contents import contents_page
from purvey_codegen.docs.pages import Page
from purvey_codegen.docs.site import CONTENTS, Site
from purvey_schema.index import Index
from purvey_schema.model import Package


def render_docs(package: Package) -> dict[str, str]:
    """Map each page's relative path to its text."""
    site = Site(Index(package))
    pages = {CONTENTS: contents_page(site)}
    for place, token, member in site.index.members():
        pages[site.path(place)] = Page(site, place, token).render(member)
    return pages
