"""Rules that come before a call: the call is held, and the model decides again."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, NamedTuple, Unpack

from pydantic import AfterValidator, Field

from langgraph_reminders import Reminder, ReminderContext, ReminderOptions, fingerprint
from langgraph_reminders._support.arguments import Words, checked
from langgraph_reminders.matching import BM25Classifier, Skill
from langgraph_reminders.prebuilt._build import Facts, Options, build, finding, named
from langgraph_reminders.predicates import tool_requested
from langgraph_reminders.predicates._arguments import Test, Tools, name_test

_MAX_POLICY = 1_000_000
# A tool's name starts from what it does to a record, for which a policy may well have another word.
_VERBS = ("add create new open", "alter amend change edit modify update", "cancel close delete remove")
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def _fits(policy: str) -> str:
    if len(policy) > _MAX_POLICY:
        raise ValueError(f"at most {_MAX_POLICY:,} characters")
    return policy


_Policy = Annotated[Words, AfterValidator(_fits)]
_Guarded = Annotated[
    Mapping[str, str | Collection[str]] | Collection[str],
    Field(min_length=1, description="a list of tools, or a mapping from each tool to its headings"),
]


@checked
def before_tool(tool: Tools, text: Any, when: Test | None = None, **options: Unpack[ReminderOptions]) -> Reminder:
    """Hold each call of `tool`, or those for which `when` holds, and send `text` before the model decides again."""
    name = named("before", tool, fingerprint(named("", text if callable(text) else str(text), when))[:8])
    given = options if when is None else {"when": when, **options}
    return build(text, given, when=tool_requested(tool), name=name, target="tool-call")


@checked
def policy_reminder(policy_text: _Policy, tools: _Guarded, **options: Unpack[Options]) -> Reminder:
    """Hold each call of these tools, and show the part of a Markdown policy that is about it.

    Args:
        policy_text: The policy. It is split at its headings, and a section comes with its subsections.
        tools: A mapping from each tool to the headings of its sections. Or a list of tools, each of
            which gets the section that BM25 finds best for its name.
        **options: Those of `reminder()`, and `when=` to hold only some calls.
    """
    lines = policy_text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    sections = _sections(lines)
    if isinstance(tools, Mapping):
        chosen = {tool: _named_sections(sections, headings) for tool, headings in tools.items()}
    else:
        listed = [getattr(tool, "name", tool) for tool in ([tools] if isinstance(tools, str) else tools)]
        chosen = {tool: _best_sections(sections, lines, tool) for tool in listed}
    shown = [(name_test(tool), found) for tool, found in chosen.items()]

    def find(ctx: ReminderContext) -> Facts:
        called = ctx.tool_request.name if ctx.tool_request else ""
        numbers = {
            n for applies, found in shown if applies(called) for part in found for n in range(part.start, part.end)
        }
        return {"policy": "\n".join(lines[number] for number in sorted(numbers)).strip()}

    return build(
        "Policy:\n{policy}",
        options,
        when=tool_requested(list(chosen)),
        found=finding("the policy has a section for this tool", find),
        name=named("policy", *sorted(map(str, chosen)) if len(chosen) < 3 else [sorted(map(str, chosen))]),
        target="tool-call",
    )


class _Section(NamedTuple):
    """A heading, and the lines from it to its first subsection and to its end."""

    heading: str
    start: int
    own_end: int
    end: int


def _sections(lines: list[str]) -> list[_Section]:
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().parse("\n".join(lines))
    headings = [
        (token.map[0], token.tag, "".join(piece.content for piece in tokens[number + 1].children or ()))
        for number, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and token.level == 0
    ]
    stops = [*headings[1:], (len(lines), "h0", "")]
    return [
        _Section(heading, start, stops[number][0], next(at for at, other, _ in stops[number:] if other <= level))
        for number, (start, level, heading) in enumerate(headings)
    ]


def _named_sections(sections: list[_Section], headings: str | Collection[str]) -> list[_Section]:
    def plain(heading: object) -> str:
        return " ".join(str(heading).strip("#* ").casefold().split())

    found = []
    for heading in [headings] if isinstance(headings, str) or not headings else headings:
        if not (matching := [section for section in sections if plain(section.heading) == plain(heading)]):
            raise ValueError(f"policy_reminder(): the policy has no heading {heading!r}. {_known(sections)}")
        found += matching
    return found


def _best_sections(sections: list[_Section], lines: list[str], tool: str) -> list[_Section]:
    """Add a score for the heading to one for the whole text: a heading's few words say more than the body's many."""
    if not sections:
        return [_Section("", 0, len(lines), len(lines))]
    has_title = len(sections) > 1 and sections[0].end == len(lines)
    if has_title:  # It would bring the whole policy with it.
        sections = [sections[0]._replace(end=sections[0].own_end), *sections[1:]]
    scores = [0.0] * len(sections)
    query = _query(tool, [section.heading for section in sections])
    for texts in ([section.heading for section in sections], [" ".join(lines[s.start : s.own_end]) for s in sections]):
        numbered = [Skill(str(number), text) for number, text in enumerate(texts)]
        for match in BM25Classifier(numbered).match(query, top_n=len(sections)):
            scores[int(match.item.name)] += match.score
    if has_title and any(scores[1:]):  # An introduction mentions every tool, and is about none.
        scores[0] = 0
    if not max(scores):
        raise ValueError(
            f"policy_reminder(): no section shares a word with {tool!r}, so name its headings, as in "
            f"tools={{{tool!r}: [...]}}. {_known(sections)}"
        )
    return [section for section, score in zip(sections, scores, strict=True) if score == max(scores)]


def _query(tool: str, headings: list[str]) -> str:
    """Add the other words for a verb of the tool's name that no heading has."""
    index = BM25Classifier([Skill(str(number), heading) for number, heading in enumerate(headings)])
    strangers = {word.lower() for word in _WORD.findall(tool) if not index.match(word)}
    return " ".join([tool, *(verbs for verbs in _VERBS if strangers.intersection(verbs.split()))])


def _known(sections: list[_Section]) -> str:
    return (
        f"Its headings are {', '.join(repr(section.heading) for section in sections)}." if sections else "It has none."
    )
