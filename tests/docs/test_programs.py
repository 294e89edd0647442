"""The programs on the component pages deploy through the engine, with an SDK that is generated from the page."""

import pytest

from tests.docs.pages import DOCS, blocks, python_blocks
from tests.docs.running import use_inline

EXPORTS = {
    "reference/methods.md": {
        "page": "./about.html",
        "path": "./faq.html",
        "readme": "Read me",
        "name": "FAQ.HTML",
        "limit": 101,
        "lines": 2,
        "address": "https://staging.example.com/faq",
    },
}


@pytest.mark.engine
@pytest.mark.parametrize("page", EXPORTS)
def test_the_program_gets_the_results_of_its_methods(page, stack, gensdk, tmp_path):
    library = python_blocks(DOCS / page)[0]
    (program,) = blocks((DOCS / page).read_text(), "py")
    file = tmp_path / "provider.py"
    file.write_text(f'{library}\n\nif __name__ == "__main__":\n    provider.main()\n')
    use_inline(stack, gensdk, tmp_path, file, program)

    stack.preview()
    stack.up()
    assert stack.outputs() == EXPORTS[page]
