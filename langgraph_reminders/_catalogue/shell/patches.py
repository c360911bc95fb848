"""The files that a patch names, in the format of `apply_patch` or as a unified diff."""

import re

# A hunk's lines start with a space or a sign, so a file's contents can't pass for a header.
_SECTION = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)(?:\n\*\*\* Move to: (.+))?", re.MULTILINE)
_DIFF = re.compile(r'^--- "?(?:a/)?([^\t\n"]+)(?:["\t].*)?\n\+\+\+ "?(?:b/)?([^\t\n"]+)(?:["\t].*)?\n@@', re.MULTILINE)
_RENAME = re.compile(r"^rename from (.+)\nrename to (.+)", re.MULTILINE)
_FIELDS = {"Add": "writes", "Update": "edits", "Delete": "deletes"}


def patched(text: str) -> list[tuple[str, str]]:
    """Return each path, after the field of `Effects` that it belongs in."""
    text = text.replace("\r\n", "\n")
    found = []
    for verb, path, moved in _SECTION.findall(text):
        found += [(_FIELDS[verb], path), ("touches", moved)]
    if not found:
        for old, new in _DIFF.findall(text):
            field = "writes" if old == "/dev/null" else "edits"
            found.append(("deletes", old) if new == "/dev/null" else (field, new))
        for old, new in _RENAME.findall(text):
            found += [("deletes", old), ("touches", new)]
    return [(field, path.strip()) for field, path in found if path.strip()]
