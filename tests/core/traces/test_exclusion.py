import pytest

from rematch_core.api import Input, Reply, Scrubber, ToolCall, ToolResult, find_project
from support.places import posix_only

pytestmark = posix_only

WORDS = "zebras-prefer-marmalade"


@pytest.fixture
def scrubber(sandbox):
    (sandbox.home / "clients" / "acme").mkdir(parents=True)
    (sandbox.home / "clients" / "acme" / "a").touch()
    (sandbox.home / "shop").mkdir()
    (sandbox.home / "shop" / "link").symlink_to(sandbox.home / "clients" / "acme")
    return Scrubber(find_project(str(sandbox.home / "shop")), [str(sandbox.home / "clients")])


def stored(scrubber, *lines, output=WORDS, **arguments):
    """All that is kept of the last line."""
    for number, line in enumerate(lines):
        call = ToolCall(id=str(number), tool="shell", command=line, input=arguments)
        result = ToolResult(id=str(number), output=output, error="missing" in line)
        kept = [scrubber.clean(call), scrubber.clean(result)]
    return repr(kept)


@pytest.mark.parametrize(
    "lines",
    [
        ["cd ~/clients/acme", "cat contract.txt"],
        ["cd", "cd clients", "ls", "cd acme", "cat a"],
        ["cd ~", "cat clients/acme/a"],
        ["cd .. && cat clients/acme/a"],
        ["pushd ~/clients", "cat a"],
        ["cd ~/clients", "cd /tmp", "cd -", "cat a"],
        ["cd ~/clients", "(cd /tmp && ls)", "cat a"],
        ["cd ~/clients", "cd /missing", "cat a"],
        ["cd ~/clients", 'cd "$SOMEWHERE"', "cat a"],
        ['D=~/clients; cd "$D/acme"', "cat a"],
        ["cd link", "cat a"],
        ["cat link/a"],
        ["cat ~/cli*/acme/a"],
        ['cat "$HOME"/clients/a'],
        ["git -C ../clients/acme log"],
        ["python -c \"print(open('../clients/a').read())\""],
        [f"cat > ~/clients/a <<E\n{WORDS}\nE"],
        [f"echo {WORDS} | tee -a ~/clients/a"],
        ["cd ~/clients", f"git commit -m {WORDS}"],
    ],
)
def test_nothing_is_kept_of_a_command_that_reaches_an_excluded_folder(scrubber, lines):
    assert WORDS not in stored(scrubber, *lines)


@pytest.mark.parametrize(
    "lines",
    [
        ["cat src/clients/a.py"],
        ["cat ~/clients-old/a"],
        ["grep -r clients ."],
        ["cd ~/clients", "cd ~/shop", "cat a"],
        ["pushd ~/clients", "popd", "cat a"],
        ["cat ~/clients/a", "cat b"],
    ],
)
def test_other_work_is_kept(scrubber, lines):
    assert WORDS in stored(scrubber, *lines)


def test_a_calls_own_working_folder_counts(scrubber):
    assert WORDS not in stored(scrubber, "cat a", workdir="../clients/acme")


@pytest.mark.parametrize("lines", [["grep -r zebras ~"], ["cd ~", "rg zebras"]])
def test_a_search_from_above_is_withheld_if_it_finds_something_there(sandbox, scrubber, lines):
    path = "clients/acme/a" if len(lines) > 1 else sandbox.home / "clients/acme/a"
    assert WORDS not in stored(scrubber, *lines, output=f"{path}:1:{WORDS}")


def test_a_path_in_any_argument_of_another_tool_counts(scrubber):
    call = ToolCall(tool="mcp__files__put", input={"files": [{"to": "~/clients/a", "text": WORDS}]})
    assert WORDS not in repr(scrubber.clean(call))


def test_the_reply_is_withheld_for_that_turn_only(scrubber):
    stored(scrubber, "cat ~/clients/a")
    assert WORDS not in scrubber.clean(Reply(text=WORDS)).text
    scrubber.clean(Input(text="next"))
    assert scrubber.clean(Reply(text=WORDS)).text == WORDS


def test_a_shell_that_the_host_has_put_back_is_outside_again(sandbox, scrubber):
    stored(scrubber, "cd ~/clients", output=f"Shell cwd was reset to {sandbox.home}/shop")
    assert WORDS in stored(scrubber, "ls", "cat a")
