"""Whether a program's text, in Python, JavaScript, Perl, Ruby, PHP or awk, has a call that writes a file."""

import re

_WRITES = re.compile(
    r"""
    # open(path, "w"), open(join(a, b), mode="a"), path.open("w"), and Perl's open(F, ">path")
    open \( (?: (?: [^()] | \( [^()]{0,200}+ \) ){0,200}? [,=] )? \s*
        \\?["'] (?: [wax][bt+]{0,2} | r[bt]?\+b? ) \\?["']
    | open \b [^\n;]{0,200}? , \s* \\?["'] \+?>
    | \b (?: write_text | write_bytes | (?:write|append|copy)File(?:Sync)? | createWriteStream | file_put_contents
           | unlink(?:Sync)? | rmSync | renameSync | rmtree | savefig | to_(?:csv|excel|parquet) ) \s* \(
    | \b (?: os | fs | File | IO ) \. (?: remove | rename | replace | rm | write | delete | truncate ) \b
    | \b (?: shutil \. (?:copy|move) | FileUtils \. )
    | \b fileinput \b [^\n]{0,200} \b inplace \b
    """,
    re.VERBOSE,
)
_AWK_OUTPUT = re.compile(r'\bprintf?\b[^;}\n]{0,200}>\s*"([^"\n]+)"')
_FILE_NAME = re.compile(r"""["']([\w./~-]{0,200}[./][A-Za-z][\w-]{0,100})\\?["']""")


def may_write(code: str) -> bool:
    return _WRITES.search(code) is not None


def files_written_by_awk(code: str) -> list[str]:
    return _AWK_OUTPUT.findall(code)


def files_written_by(code: str) -> list[str]:
    """Return the files that a program which writes may write: those that it names, or else one with no name."""
    if not may_write(code):
        return []
    return _FILE_NAME.findall(code) or ["$file"]
