"""Finds `SKILL.md` files and turns them into skills."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from langgraph_reminders._support.arguments import checked
from langgraph_reminders._support.files import UnreadableFileError, read_text
from langgraph_reminders.matching._skill import Skill, is_user_only

logger = logging.getLogger("langgraph_reminders")

_Folder = Annotated[str | os.PathLike[str], Field(description="paths (for a list, write load_skills(*folders))")]


@checked
def load_skills(*dirs: _Folder) -> list[Skill]:
    """Read the front matter of every `SKILL.md` under the given folders.

    A file that can't be read is skipped, with a warning on the `langgraph_reminders` logger that
    gives its path and the cause. A skill without a name takes its folder's, unless it lies inside
    another skill, where it is taken for a template and skipped.

    Args:
        *dirs: Folders of skills, searched at any depth, or the folders of single skills. A skill
            in a later folder replaces an earlier one of the same name.

    Returns:
        The skills in the order of `dirs`, and by path within each, with those inside other skills last.

    Raises:
        FileNotFoundError: One of `dirs` does not exist.
        NotADirectoryError: One of `dirs` is a file.

    Example:
        ```python
        skills = load_skills("~/.agents/skills", "skills")
        ```
    """
    if not dirs:
        raise TypeError("load_skills needs at least one folder, as in load_skills('skills').")
    skills: dict[str, Skill] = {}
    for root in [_folder(value) for value in dirs]:
        skills |= _load_folder(root)
    return list(skills.values())


def _folder(value: str | os.PathLike[str]) -> Path:
    folder = Path(value).expanduser()
    if not folder.exists():
        raise FileNotFoundError(f"The skills folder {folder.absolute()} does not exist.")
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Pass load_skills its folder, {folder.parent}.")
    return folder


def _load_folder(root: Path) -> dict[str, Skill]:
    skills: dict[str, Skill] = {}
    # Inner skills come last, so that a copy which a skill keeps as an example can't displace the real one.
    for file, is_inner in sorted(_skill_files(root, set()), key=lambda found: found[1]):
        try:
            skill = _read(file, is_inner)
        except UnreadableFileError as error:
            logger.warning("Skipped the skill at %s: line %s is not Unicode; save the file as UTF-8", file, error.line)
        except (OSError, ValueError) as error:
            logger.warning("Skipped the skill at %s: %s", file, error)
        else:
            if (first := skills.setdefault(skill.name, skill)) is not skill:
                logger.warning("Skipped the skill at %s: %s is also named %r", file, first.path, skill.name)
    return skills


def _skill_files(folder: Path, seen: set[Path], is_inner: bool = False) -> Iterator[tuple[Path, bool]]:
    """Yield each skill's file, and whether it lies inside another skill."""
    # Skills are often linked into place, so links are followed, and they may form a loop.
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        entries = sorted(folder.iterdir())
        subfolders = [entry for entry in entries if entry.is_dir() and entry.name not in (".git", "node_modules")]
    except OSError as error:
        logger.warning("Skipped the skills in %s: %s", folder, error)
        return
    if files := [entry for entry in entries if entry.name.lower() == "skill.md"]:
        yield files[0], is_inner
        is_inner = True
    for subfolder in subfolders:
        # A skill's hidden folders are its tooling, such as a `.venv` whose packages ship skills.
        if not (is_inner and subfolder.name.startswith(".")):
            yield from _skill_files(subfolder, seen, is_inner)


def closes_to_model(content: bytes) -> bool:
    """Return whether the bytes of a `SKILL.md` keep the skill from the model. If they can't be read, they may."""
    from langgraph_reminders.matching._front_matter import split_front_matter

    try:
        return is_user_only(split_front_matter(read_text(content)).fields)
    except ValueError:
        return True


def _read(file: Path, is_inner: bool) -> Skill:
    from langgraph_reminders.matching._front_matter import split_front_matter

    # A name is an identifier, so one that YAML refuses is a mistake rather than prose.
    if not (fields := split_front_matter(read_text(file), strict=["name"]).fields):
        raise ValueError("it has no front matter; start it with name and description between two '---' lines")
    name = fields.get("name") or ("" if is_inner else file.absolute().parent.name)
    description = fields.get("description", "")
    for field, value in (("name", name), ("description", description)):
        if not isinstance(value, str):
            raise ValueError(f"its {field} is a list or a mapping; put the text in quotes")
        if not value.strip():
            raise ValueError(f"it has no {field}; add '{field}: ...' to its front matter")
    return Skill(name.strip(), " ".join(description.split()), str(file), is_user_only(fields))
