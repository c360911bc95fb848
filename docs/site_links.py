"""Hooks for `make docs`, so that every link has somewhere to lead."""

import logging
import re
from importlib import import_module

log = logging.getLogger("mkdocs.hooks")


def on_page_content(html, page, **_):
    if page.file.src_uri.endswith(".ipynb"):
        # MkDocs turns links between pages into links to their HTML, except in notebooks.
        return re.sub(r'(href="[\w./-]+)\.(?:md|ipynb)(?=["#])', r"\1.html", html)
    for module in re.findall(r"^::: (\S+)", page.markdown, re.MULTILINE):
        for name in import_module(module).__all__:
            if f'id="{module}.{name}"' not in html:
                log.warning("%s lacks the public name %s.", page.file.src_uri, name)
    return html
