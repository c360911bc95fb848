"""Results as HTML. Plain tables, so that they still read where a viewer strips the styles."""

from collections.abc import Collection, Iterable, Iterator
from html import escape
from itertools import groupby
from operator import attrgetter

from langgraph_reminders._tools.replay.rows import Mark, Row
from langgraph_reminders._tools.replay.text import printable
from langgraph_reminders._tools.replay.totals import Total, tabulated

# Every rule is under `div.lgr.lgr`, which keeps it in, and outranks Jupyter's rules for tables. Every
# colour is mixed with the host's text colour or is see-through, so it follows whatever theme the host has.
_RULES = {
    "": "font:14px/1.45 system-ui,sans-serif;max-width:1100px;--line:#8884;"
    "--soft:color-mix(in srgb,currentColor 65%,transparent)",
    "table": "border-collapse:collapse;border:0;margin:0 0 16px;font:inherit;color:inherit",
    "table tr": "background:none;border:0",
    "table :is(th,td)": "padding:5px 10px;text-align:left;vertical-align:top;border:0;max-width:none",
    "table thead th": "font-weight:600;border-bottom:1px solid var(--line)",
    ".lgr-views": "width:100%;table-layout:fixed",
    ".lgr-views col:first-child": "width:70px",
    ".lgr-views col:last-child": "width:54%",
    ".lgr-views :is(td,thead th):last-child": "border-left:1px solid var(--line)",
    ".lgr-views tbody th": "font-weight:400;color:var(--soft)",
    ".lgr-views .lgr-turn th": "font-weight:600;font-size:12px;background:#8882;padding:2px 10px",
    ".lgr-text": "white-space:pre-wrap;overflow-wrap:anywhere;max-height:18em;overflow:auto",
    ".lgr-code": "font:12.5px/1.6 ui-monospace,Menlo,Consolas,monospace",
    ".lgr-mark": "margin:3px 0;padding:4px 9px;border-left:3px solid var(--hue);border-radius:3px;"
    "background:color-mix(in srgb,var(--hue) 13%,transparent)",
    ".lgr-hue": "color:color-mix(in srgb,var(--hue) 62%,currentColor);font-weight:600",
    "small": "font-size:12px;color:var(--soft)",
    ".lgr-user": "--hue:#2f81f7",
    ".lgr-tool-output": "--hue:#d9870b",
    ".lgr-steer": "--hue:#a361f0",
    ".lgr-finish": "--hue:#22a55b",
    ".lgr-tool-call": "--hue:#db4a9b",
    ".lgr-status": "--hue:#f0433a",
    ".lgr-totals tr>:nth-child(n+3)": "text-align:right;font-variant-numeric:tabular-nums",
    ".lgr-rates tr>:nth-child(n+2)": "text-align:right;font-variant-numeric:tabular-nums",
    ".lgr-effects tr>:nth-child(6)": "text-align:left",
    ".lgr-effects tr>:nth-child(7)": "text-align:center",
    ".lgr-totals tfoot td": "font-weight:600;border-top:1px solid var(--line)",
    "h2": "font-size:15px;margin:20px 10px 4px",
    "p": "margin:4px 10px",
}
_STYLE = "".join(f"div.lgr.lgr {selector}{{{rule}}}" for selector, rule in _RULES.items())


def fragment(body: str) -> str:
    # The last two classes stop Jupyter from typesetting what stands between dollar signs.
    return f'<div class="lgr tex2jax_ignore mathjax_ignore"><style>{_STYLE}</style>{body}</div>'


def document(summary: str, body: str, title: str) -> str:
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
</head>
<body style="max-width:1100px;margin:0 auto;padding:16px;font:14px system-ui,sans-serif">
<h1 style="font-size:18px;margin:0 10px">{title}</h1>
<p style="margin:4px 10px 12px;opacity:.7">{escape(summary)}</p>
{fragment(body)}
</body>
</html>
"""


def conversation(rows: Iterable[Row]) -> str:
    lines = []
    for turn, group in groupby(rows, attrgetter("turn")):
        if turn:
            lines.append(f'<tr class="lgr-turn"><th colspan="3">Turn {turn}</th></tr>')
        lines += map(_row, group)
    return (
        '<table class="lgr-views"><colgroup><col><col><col></colgroup>'
        "<thead><tr><th></th><th>What the user sees</th><th>What the model sees</th></tr></thead>"
        "<tbody>\n" + "\n".join(lines) + "\n</tbody></table>"
    )


def _row(row: Row) -> str:
    own = "".join(_own(row))
    before = "".join(_mark(mark) for mark in row.marks if mark.before)
    after = "".join(_mark(mark) for mark in row.marks if not mark.before)
    shown = "".join(_own(row.as_shown()))
    return f"<tr><th>{row.speaker}</th><td>{shown}</td><td>{before}{own}{after}</td></tr>"


def _own(row: Row) -> Iterator[str]:
    if row.status:
        yield f'<b class="lgr-hue lgr-status">{row.status}</b>'
    if row.text:
        yield _text(row.text, code=row.speaker == "tool")
    for call in row.calls:
        yield _text(f"→ {call}", code=True)


def _mark(mark: Mark) -> str:
    details = escape(mark.details)
    heading = f'<b class="lgr-hue">{mark.target} reminder</b> <small>{details}</small>'
    return f'<div class="lgr-mark lgr-{mark.target}">{heading if mark.names else ""}{_text(mark.text, code=True)}</div>'


def _text(text: str, *, code: bool) -> str:
    return f'<div class="lgr-text{" lgr-code" if code else ""}" dir="auto">{escape(text)}</div>'


def totals(counts: Collection[Total], notes: Iterable[str]) -> str:
    header, *body, sums = (list(map(escape, cells)) for cells in tabulated(counts))
    return table(header, map(line, body), "lgr-totals", sums) + small_print(notes)


def small_print(notes: Iterable[str]) -> str:
    return "".join(f"<p><small>{escape(printable(note))}</small></p>" for note in notes)


def table(header: Iterable[str], lines: Iterable[str], kind: str = "", sums: Iterable[str] = ()) -> str:
    foot = f"<tfoot>{line(sums)}</tfoot>" if sums else ""
    return f'<table class="{kind}"><thead>{line(header, "th")}</thead><tbody>{"".join(lines)}</tbody>{foot}</table>'


def line(cells: Iterable[str], tag: str = "td") -> str:
    """Return a table's row, of cells that are HTML already."""
    return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>\n"
