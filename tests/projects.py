"""Projects with rule files, for tests."""


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def cursor(globs, text="Body"):
    return f"---\nglobs: {globs}\n---\n{text}"
