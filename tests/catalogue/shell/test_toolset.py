"""From a call to the files that it reads and changes."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langgraph_reminders import Effects, ToolRequest
from langgraph_reminders._catalogue.shell.effects import FILE_FIELDS
from langgraph_reminders.predicates._toolset import Toolset

PATCH = """*** Begin Patch
*** Update File: billing/tax.py
*** Move to: billing/vat.py
@@
-*** Delete File: quoted.py
+rate = 2
*** Add File: new file.py
+x = 1
*** Delete File: old.py
*** End Patch"""
PATCHED = {"writes": ["new file.py"], "edits": ["billing/tax.py"], "touches": ["billing/vat.py"], "deletes": ["old.py"]}
DIFF = """--- a/a.py\t2030-01-15
+++ b/a.py\t2030-01-16
@@ -1 +1 @@
-1
+2
--- /dev/null
+++ b/b.py
@@ -0,0 +1 @@
+1
--- a/c.py
+++ /dev/null
@@ -1 +0,0 @@
-1"""
DIFFED = {"writes": ["b.py"], "edits": ["a.py"], "deletes": ["c.py"]}


def files(name, arguments, **tools):
    effects = Toolset(**tools)(ToolRequest(name=name, input=arguments, call_id="1"))
    return {field: list(paths) for field in FILE_FIELDS if (paths := getattr(effects, field))}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("cat conf.py 'a b' c\\ d", {"reads": ["conf.py", "a b", "c d"]}),
        ("head -n 5 a | tail -3; nl -ba b | sed -n '1,5p'", {"reads": ["a", "b"]}),
        ("grep -n -A 3 def a; grep -e x -e y b; rg -g '*.py' x", {"reads": ["a", "b"]}),
        ("sed -n 1,5p a; awk -F , '{print}' b; wc -l < c", {"reads": ["a", "b", "c"]}),
        ("sed -i 's/1/2/' db/one.sql", {"edits": ["db/one.sql"]}),
        ("sed -i '' s/1/2/ a; sed -Ei.before s/1/2/ b; sed --in-place -e 1d c", {"edits": ["a", "b", "c"]}),
        ("perl -pi -e 's/1/2/' a; perl b.pl c", {"edits": ["a"]}),
        ("echo x > a; echo y >> b; pytest > c 2>&1 2>/dev/null", {"writes": ["a"], "touches": ["b", "c"]}),
        ("cat <<'EOF' > a.py\nrm b\n$(rm c)\nEOF", {"writes": ["a.py"]}),
        (
            "cd x && cat > a <<EOF && rm b\n$(cat c)\nEOF\nrm d",
            {"reads": ["x/c"], "writes": ["x/a"], "deletes": ["x/b", "x/d"]},
        ),
        ("cat <<EOF | sudo tee a\nx\nEOF\nmake | tee b; echo x | tee -a c", {"writes": ["a"], "touches": ["b", "c"]}),
        ("{ echo a; echo b; } > c; > d", {"touches": ["c", "d"]}),
        ("cp a b; cp c d/; mv e f", {"touches": ["b", "d/c", "f"], "deletes": ["e"]}),
        ("rm -rf billing -- -x; git -C web rm a", {"deletes": ["billing", "-x", "web/a"]}),
        ("cd a && cd ../b && echo x > c; cat /d", {"writes": ["b/c"], "reads": ["/d"]}),
        ("(cd a; cat b); cat c; bash -c 'cd d'; cat e", {"reads": ["a/b", "c", "e"]}),
        ("cd $HOME; cat a /b; cd /c; cat d; cd -; cat e", {"reads": ["/b", "/c/d"]}),
        ("sudo -u me env A=1 timeout 5 bash -lc 'cd a && rm b'", {"deletes": ["a/b"]}),
        ("bash <<EOF\nrm a\nEOF", {"deletes": ["a"]}),
        ("if [ -f a ]; then rm a; fi; for f in b; do rm $f \"$f.c\" '$d.tsx'; done", {"deletes": ["a", "$d.tsx"]}),
        ("cd a\r\nrm b\r\n", {"deletes": ["a/b"]}),
        ("cat 周报.md", {"reads": ["周报.md"]}),
        (f"apply_patch <<'EOF'\n{PATCH}\nEOF", PATCHED),
        (f"git apply <<'EOF'\n{DIFF}\nEOF", DIFFED),
        (f"patch -p1 --dry-run <<'EOF'\n{DIFF}\nEOF", {}),
        (f"cat > fix.diff <<'EOF'\n{DIFF}\nEOF", {"writes": ["fix.diff"]}),
        ("python a.py b; frobnicate -i c; ls d", {}),
        ("rm a.{c,h}; find b -name '*.o' -exec ls {} + -exec rm {} +", {"deletes": ["a.c", "a.h", "b/**/*.o"]}),
        (
            "git checkout main -- a; git checkout v1.2 b; git checkout c.py; git checkout v1.2",
            {"touches": [*"ab", "c.py"]},
        ),
        ("git restore a; git restore -S b; git restore -SW c; git restore -s HEAD d", {"touches": [*"acd"]}),
        ("git rm -r --cached a; git rm -n b; git rm -f c", {"deletes": ["c"]}),
        ("perl -MList::Util -lane 1 a; perl -Ilib -e 1 b; perl -0pi.old -E 1 c", {"edits": ["c"]}),
        ("gawk -i inplace -v n=1 1 a k=2; awk -i lib.awk 1 b", {"reads": ["b"], "edits": ["a"]}),
        ("cat a | sort | uniq\nrm b 2>&1", {"reads": ["a"], "deletes": ["b"]}),
        ("git commit -m 'rm a > b'; echo \"rm a\" # rm b", {}),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_script(script, expected):
    assert files("execute", {"command": script}) == expected


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("read_file", {"file_path": "/a"}, {"reads": ["/a"]}),
        ("write_file", {"file_path": "/a", "content": PATCH}, {"writes": ["/a"]}),
        ("edit_file", {"file_path": "/a", "new_string": PATCH}, {"edits": ["/a"]}),
        ("delete", {"file_path": "/billing"}, {"deletes": ["/billing"]}),
        ("apply_patch", {"input": PATCH}, PATCHED),
        ("apply_patch", {"patch": DIFF.replace("\n", "\r\n")}, DIFFED),
        ("apply_patch", {"operation": {"type": "update_file", "path": "a", "diff": "@@"}}, {"edits": ["a"]}),
        ("multi_edit", {"edits": [{"file_path": "a"}, {"path": "b"}, 7]}, {"edits": ["a", "b"]}),
        ("multi_edit", {"path": "a", "edits": [{"old": "1"}]}, {"edits": ["a"]}),
        ("shell", {"command": ["bash", "-lc", "rm a"], "workdir": "/b"}, {"deletes": ["/b/a"]}),
        ("shell", {"command": ["apply_patch", PATCH]}, PATCHED),
        ("dispatch", {"request": {"path": "/a"}, "text": PATCH}, {}),
        ("sql", {"command": "select a > b"}, {}),
    ],
)
def test_a_call(name, arguments, expected):
    assert files(name, arguments) == expected


def test_a_function_describes_other_tools():
    def effects(call):
        return Effects(edits=[call.input["module"]]) if call.name == "refactor" else None

    assert files("refactor", {"module": "a"}, effects=effects) == {"edits": ["a"]}
    assert files("execute", {"command": "cat a"}, effects=effects) == {"reads": ["a"]}
    with pytest.raises(TypeError, match="must return Effects or None"):
        files("refactor", {}, effects=lambda call: ["a"])
    with pytest.raises(TypeError, match="edits must be a list of strings"):
        Effects(edits="a.py")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(st.characters(exclude_categories=["C"], exclude_characters="/"), min_size=1))
def test_a_quoted_name_is_read_as_it_is(name):
    path = f"d/{name}.py"
    assert files("execute", {"command": f"cat {shlex.quote(path)}"}) == {"reads": [path]}


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"|&;<>()'\"$\n\\", "<<", "<<<", "cd", "mv", "-c", "-t", "sh", "sudo", "a=", "["])))
def test_a_garbled_script_raises_nothing(words):
    assert files("execute", {"command": "cat first\n\n" + " ".join(words)}).keys() <= set(FILE_FIELDS)
