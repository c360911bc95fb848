"""A project that a `deepagents` backend holds: in the state, a store or a sandbox."""

from collections.abc import Iterator
from typing import Any, Protocol, runtime_checkable

from langgraph_reminders.matching._project import FOREIGN, Project

# A pattern without a slash matches a name in any folder. With one, `**` passes over folders that start with a dot.
_SEARCHES = (
    "{AGENTS*.md,CLAUDE*.md,GEMINI.md,agents.md,claude.md,gemini.md,*.mdc,*instructions.md,.cursorrules,.gitignore}",
    "**/.claude/rules/**/*.md",
)


@runtime_checkable
class Backend(Protocol):
    """What we use of `deepagents`' `BackendProtocol`."""

    def glob(self, pattern: str, path: str | None = None) -> Any: ...

    def download_files(self, paths: list[str]) -> list[Any]: ...


class BackendFolder(Project):
    """Each call may be a round trip to a sandbox, so all that the searches find is fetched at once."""

    def __init__(self, backend: Backend, folder: str) -> None:
        super().__init__("/" + folder.strip("/"))
        self._backend = backend
        self._downloads = dict[str, Any]()
        found: set[str] = set()
        for pattern in _SEARCHES:
            result = backend.glob(pattern, self.roots[0].rstrip("/") or "/")
            if result.error:
                raise OSError(f"{type(backend).__name__} couldn't search {self.roots[0]}: {result.error}")
            if result.truncated:
                self.problems.append(f"Rules may be missing: the search of {self.roots[0]} was cut short.")
            found.update(match["path"].removeprefix(self.roots[0]) for match in result.matches or ())
        self._found = sorted(path for path in found if FOREIGN.isdisjoint(path.split("/")))
        self._download(self._found)

    def files(self) -> Iterator[str]:
        return iter(self._found)

    def file(self, path: str) -> bytes:
        # A `.gitignore` would have been found, and git's own list stays on the machine that made the checkout.
        if path not in self._downloads and not path.endswith((".gitignore", ".git/info/exclude")):
            self._download([path])
        download = self._downloads.get(path)
        if download is None or download.error in ("file_not_found", "is_directory"):
            raise FileNotFoundError("it is missing")
        if download.error:
            raise ValueError(f"the backend answered {download.error!r}")
        return bytes(download.content)

    def _download(self, paths: list[str]) -> None:
        downloads = self._backend.download_files([self.roots[0] + path for path in paths]) if paths else []
        self._downloads.update(zip(paths, downloads, strict=True))
