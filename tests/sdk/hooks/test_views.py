"""What a reviewer reads about a call."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from waypost_client.hooks import views
from waypost_client.tools.calls import ToolCall

AWKWARD = st.lists(st.sampled_from(["`", "```", "~~~", "\n", " ", "a", "b", "-- ", "++ ", "@@"]))
TEXTS = AWKWARD.map("".join)


def draft(tool, **arguments):
    return views.draft(ToolCall(tool, arguments), is_editable=False)


def title(tool, **arguments):
    return views.title(ToolCall(tool, arguments))


def edit(old, new, **more):
    return draft("Edit", file_path="a.py", old_string=old, new_string=new, **more)["text"]


@pytest.mark.parametrize("tool", ["Bash", "run_shell_command", "Shell"])
def test_a_shell_command_is_the_title_and_a_block_of_code(tool):
    assert title(tool, command="rm *.log", description="Tidy.") == "rm *.log"
    assert draft(tool, command="rm *.log") == {
        "text": "```shell\nrm *.log\n```",
        "format": "markdown",
    }


@given(TEXTS)
def test_no_command_breaks_out_of_its_block(text):
    [block] = MarkdownIt().parse(draft("Bash", command=f"{text}x{text}")["text"])

    assert (block.type, block.content) == ("fence", f"{text}x{text}\n")


def test_a_title_shows_line_breaks_and_where_it_is_cut():
    one, other = (title("Bash", command=f"{'a' * 200}{each}{'a' * 200}") for each in "12")

    assert title("Bash", command="ls # a\nrm b") == "ls # a ⏎ rm b"
    assert ("…" in one, one == other) == (True, False)


@pytest.mark.parametrize(
    ("tool", "path"), [("Edit", "file_path"), ("replace", "file_path"), ("StrReplace", "path")]
)
def test_a_replacement_is_a_diff(tool, path):
    arguments = {path: "a.py", "old_string": "a\nb", "new_string": "a\nc"}

    assert title(tool, **arguments).startswith(f"{tool} a.py #")
    assert draft(tool, **arguments) == {
        "format": "diff",
        "text": "--- a.py\n+++ a.py\n"
        "@@ -1,2 +1,2 @@ The one place with this text. Lines count from its start.\n a\n-b\n+c\n",
    }


@given(TEXTS.filter(bool), TEXTS, st.sampled_from([1, 100]))
def test_both_texts_can_be_read_back_from_a_diff(old, new, times):
    lines = edit(old * times, new * times).split("\n")[3:-1]

    def side(marks):
        return "\n".join(line[1:] for line in lines if line[0] in marks)

    assert (side(" -"), side(" +")) == (old * times, new * times)


@pytest.mark.parametrize(
    "more", [{"replace_all": True}, {"allow_multiple": True}, {"expected_replacements": 3}]
)
def test_a_replacement_in_every_place_says_so(more):
    assert "EVERY place" in edit("a", "b", **more)


def test_a_change_only_in_line_ends_is_named():
    assert "Only the old text ends with a line break" in edit("a\n", "a")
    assert "Only the new text ends with a line break" in edit("a", "a\n")
    assert "CR LF: 0 old, 1 new" in edit("a\nb", "a\r\nb")


def test_each_of_several_edits_is_a_hunk():
    edits = [{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": "d"}]

    text = draft("MultiEdit", file_path="a.py", edits=edits)["text"]

    assert [line[:2] for line in text.splitlines()[2:]] == ["@@", "-a", "+b", "@@", "-c", "+d"]


@pytest.mark.parametrize(
    ("content", "ending"),
    [("a\n", "lost.\n+a\n"), ("a", "+a\n\\ No newline at end of file\n"), ("", "now is lost.\n")],
)
def test_a_written_file_is_shown_whole_and_as_replacing_what_is_there(content, ending):
    assert draft("write_file", file_path="a.py", content=content)["text"].endswith(ending)


def test_a_patch_is_shown_as_written_under_the_names_of_all_its_files():
    patch = "*** Update File: a\n*** Move to: b\n@@\n-1\n+2\n*** Delete File: c\n"

    assert title("apply_patch", command=patch).startswith("apply_patch a, b, c #")
    assert draft("apply_patch", command=patch) == {"text": patch, "format": "diff"}
    assert draft("apply_patch", command=f"{patch}--- a\n+++ b\n")["format"] == "plain"


def test_a_path_or_a_directory_cannot_add_lines():
    call = ToolCall("Write", {"file_path": "a\n+++ b", "content": ""})

    assert draft(call.tool, **call.arguments)["text"].startswith('--- "a\\n+++ b"\n')
    assert views.context(call, {"cwd": "/a\nSession: 2"}, "1").splitlines()[1:-1] == [
        'Working directory: "/a\\nSession: 2"',
        "Session: 1",
    ]


def test_a_command_that_names_its_own_directory_shows_it():
    call = ToolCall("run_shell_command", {"command": "ls", "dir_path": "/etc"})

    assert "Asks to run in: /etc" in views.context(call, {"cwd": "/srv"}, "1")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("mcp__notes__add", {"command": "ls", "path": "a", "old_string": "a", "new_string": "b"}),
        ("Bash", {"command": ["ls"]}),
        ("Bash", {"command": "x" * 100_001}),
        ("Write", {"file_path": "a", "path": "b", "content": "x"}),
        ("Write", {"file_path": "a", "content": "x", "contents": "y"}),
        ("MultiEdit", {"file_path": "a", "edits": [{"old_string": "a", "new_string": "b"}, 5]}),
    ],
)
def test_a_call_that_cannot_be_shown_whole_has_only_its_arguments(tool, arguments):
    assert draft(tool, **arguments) == {}


def test_text_that_an_edit_could_make_stale_says_that_it_is_the_original():
    text = views.draft(ToolCall("Bash", {"command": "ls"}), is_editable=True)["text"]

    assert text.startswith("The agent's original request, without any edit.")
