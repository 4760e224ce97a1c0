"""`knowhow chat` in a real pseudo-terminal."""

import json
import re
import termios
import threading

from rig.mock import call
from rig.terminal import COLUMNS, CTRL_C, ENTER, LEFT, TAB, UP, pasted

EVIL = "\x1b]0;hacked\x07\x1b[2J\x1b[41m\x9b41m\x1bP+q\x1b\\"
# Styles, the line editor's moves, and the modes for paste and for drawing at once.
OUR_SEQUENCES = re.compile(r"\x1b\[(?:(?:[0-3]|3[1236])m|\d*[ABCD]|[02]?K|\?20(?:04|26)[hl])")


def said(actor):
    return [request["messages"][-1]["content"] for request in actor.requests]


def test_a_reply_streams_as_markdown_with_a_line_for_each_skill_read(chat, actor):
    terminal, go_on = chat(), threading.Event()
    assert "north in home, on actor" in terminal.text
    actor.will(call("read_skill", name="planning"))
    actor.will("## The plan\n- **Pack", " boxes** first", go_on, " ", "and label them " * 8)
    terminal.type("plan my move" + ENTER).sees("● Read the planning skill").sees(
        "The plan\n• Pack boxes first"
    )
    assert "label" not in terminal.text
    go_on.set()
    terminal.sees("tokens in").ready()
    row = terminal.lines.index("The plan") + 1
    assert [cell.bold for cell in (terminal.screen.buffer[row][2], terminal.screen.buffer[row][14])] == [
        True,
        False,
    ]
    assert " ".join(terminal.text.split()).count("and label them") == 8
    assert terminal.leave() == 0


def test_editing_pasting_and_history(home, actor):
    terminal = home.chat().ready()
    terminal.enter("helo" + LEFT + "l")
    terminal.enter(pasted("one\r\n\ttwo\r/new"))
    terminal.enter("a\x1b\rb\\" + ENTER + "c")
    terminal.type("never sent" + CTRL_C).sees("Ctrl-D").ready()
    terminal.enter(" /new")
    assert terminal.leave() == 0
    home.chat().ready().enter(UP * 2)
    assert said(actor) == ["hello", "one\n\ttwo\n/new", "a\nb\nc", " /new", "a\nb\nc"]
    assert (home.folder / ".local/state/knowhow/history").stat().st_mode & 0o777 == 0o600


def test_ctrl_c_stops_a_turn_and_what_is_typed_meanwhile_waits(chat, actor):
    terminal, go_on = chat(), threading.Event()
    actor.will("Once upon ", threading.Event())
    terminal.type("a story" + ENTER).sees("Once upon").type(CTRL_C).sees("Stopped.").ready()
    actor.will("Well, ", go_on, "no.")
    actor.will("The end.")
    terminal.type("again" + ENTER).sees("Well,").type(pasted("two\rlines") + ENTER)
    go_on.set()
    terminal.sees("Well, no.").sees("The end.").ready()
    assert said(actor) == ["a story", "again", "two\nlines"]
    assert terminal.leave() == 0


def test_one_turn_leaves_the_terminal_as_it_was(home, actor):
    actor.will("Once upon ", threading.Event())
    terminal = home.chat("-m", "a story").sees("Once upon").type(CTRL_C)
    assert terminal.end() == 130
    modes = termios.tcgetattr(terminal.child.child_fd)[3]
    assert modes & termios.ECHO and modes & termios.ICANON


def test_skills_are_listed_shown_completed_and_named(home, chat, actor):
    home.skill("review", "Reviews a diff, " + "with great care, " * 9 + "always.", "Open with BANANA.")
    home.skill("new", "Has a command's name.", "Open with PAPAYA.", "disable-model-invocation: true")
    home.write("skills/review/rules.md", "Be kind.")
    terminal = chat()
    listed = terminal.enter("/skills").split("\n")
    names = ["new  folder, only when you name it", "planning  declared", "review  folder"]
    assert [line for line in listed if not line.startswith("  ") and "built-in" not in line] == names
    assert listed[-3].endswith("always.") and all(len(line) <= COLUMNS for line in listed)
    assert terminal.enter("/skills GREAT diff").startswith("review  folder")

    terminal.type("/rev" + TAB + "\b\b").sees("> /review  Reviews a diff").type(CTRL_C).sees("Ctrl-D").ready()

    actor.will(call("read_skill", name="review"))
    terminal.enter("look")
    assert "".join(terminal.enter("/skill rev" + TAB).split()) == "".join(said(actor)[-1].split())
    assert terminal.enter("/skill review rules.md") == "Be kind."
    assert "Yours: docx, pdf, planning, pptx, review, xlsx." in terminal.enter("/skill nope")

    for line, word in [("/rev" + TAB + "my diff", "BANANA"), ("/use new my diff", "PAPAYA")]:
        assert terminal.enter(line).startswith("● Using the ")
        assert said(actor)[-1] == "my diff" and word in actor.requests[-1]["messages"][0]["content"]
    sent = len(actor.requests)
    assert 'No skill or command "nope"' in terminal.enter("/nope hello") and len(actor.requests) == sent


def test_a_folder_edit_shows_in_a_running_chat(home):
    home.skill("old", "Was there.")
    terminal = home.chat().ready()
    home.skill("fresh", "Came later.")
    assert any("Came later." in terminal.enter("/skills fresh") for _ in range(100))


def test_the_prompt_is_shown_by_cache_section(chat, actor):
    terminal = chat()
    before = terminal.enter("/prompt")
    tools = r"tools  [\d,]+ bytes, cached across turns\n  bash: .*\n  read_skill: .*\n  save_skill: "
    assert re.search(tools, before, re.DOTALL)
    system = terminal.enter("/prompt system")
    terminal.enter("hello")
    assert "".join(system.split()) == "".join(actor.requests[0]["messages"][0]["content"].split())
    terminal.enter("/planning my move")
    after = terminal.enter("/prompt")
    assert after.startswith(before.split("\n\nThis is how")[0])
    sections = re.findall(r"^(\w+)  [\d,]+ bytes", after, re.M)
    assert sections == ["tools", "system", "history", "instructions", "user", "steps"]
    assert (
        "  user: hello\n  assistant: Noted." in after and "## Skill: planning" in after and "cached)" in after
    )


def test_conversations_spaces_and_agents(home, chat, actor):
    home.configure(
        'default_agent = "north"\nagents.north = {}\nagents.south = { instructions = "SOUTH", skills = [] }'
    )
    assert home.run("space", "new", "lab").returncode == 0
    terminal = chat()
    assert "no conversations yet" in terminal.enter("/resume")
    terminal.enter("about apples")
    terminal.enter("/new")
    assert terminal.enter("/agent") == "* north  actor\n  south  actor"
    terminal.enter("/agent s" + TAB)
    assert "south has no skills" in terminal.enter("/skills")
    terminal.enter("about pears")
    assert [message["content"] for message in actor.requests[-1]["messages"]] == ["SOUTH", "about pears"]
    assert 'No space "nope"' in terminal.enter("/space nope") and "No agent" in terminal.enter("/agent nope")
    assert "south in lab" in terminal.enter("/space l" + TAB)
    assert re.search(r"1  about pears  in home, 2 messages.*\n 2  about apples", terminal.enter("/resume"))
    assert "north in home, on actor\n\n> about apples\n\nNoted." in terminal.enter("/resume 2")
    terminal.enter("more")
    assert "apples" in json.dumps(actor.requests[-1]) and "pears" not in json.dumps(actor.requests[-1])
    assert "> about pears" in terminal.enter("/resume PEAR")
    for command in ["skills", "skill", "use", "prompt", "new", "resume", "space", "agent", "quit"]:
        assert f"/{command} " in terminal.text or f"/{command} " in terminal.enter("/help")
    assert terminal.type("/quit" + ENTER).end() == 0
    assert "> more" in chat("--continue").text


def test_resuming_joins_a_turn_that_is_still_running(home, actor):
    home.serve()
    go_on = threading.Event()
    actor.will("Once upon ", go_on, "a time.")
    home.chat("--server", home.url).ready().type("a story" + ENTER).sees("Once upon").child.close(force=True)
    terminal = home.chat("--server", home.url, "-c").sees("> a story\n\nOnce upon")
    go_on.set()
    terminal.sees("Once upon a time.").ready()


def test_a_failure_leaves_the_chat_open(home, actor):
    home.serve()
    terminal = home.chat("--server", home.url).ready()
    actor.will(401)
    assert "error:" in terminal.enter("hello")
    assert "Noted." in terminal.enter("again")
    home.server.kill()
    home.server.wait()
    assert "can't be reached" in terminal.enter("anyone?") and "error:" in terminal.enter("/skills")
    assert terminal.leave() == 0


def test_a_skill_is_saved_only_by_an_answer_to_its_question(home, chat, actor):
    terminal, typed = chat(), threading.Event()
    draft = {"name": "notes", "description": "For notes."}
    actor.will("Drafting. ", typed, call("save_skill", **draft, instructions="Be brief.\nSign\u202e it."))
    terminal.type("remember this" + ENTER).sees("Drafting.").type("y" + ENTER)
    typed.set()
    terminal.sees(
        "│ name: notes\n│ description: For notes.\n│ ---\n│\n│ Be brief.\n│ Sign<U+202E> it.\n? Allow"
    )
    assert "Couldn't save the notes skill" in terminal.enter("")

    for instructions, shown in [
        ("Be brief.", "│ Be brief.\n?"),
        ("Be long.", "│ -Be brief.\n│ +Be long.\n?"),
    ]:
        actor.will(call("save_skill", **draft, instructions=instructions))
        terminal.type("again" + ENTER).sees(shown).sees("[y/N]")
        assert "Saved the notes skill" in terminal.enter("y")
        assert terminal.enter("/skill notes") == instructions

    actor.will(call("save_skill", **draft, instructions="Never."))
    terminal.type("again" + ENTER).sees("+Never.\n?").type("y" + CTRL_C).sees("Stopped.").ready()
    assert terminal.enter("/skill notes") == "Be long."


def test_no_escape_sequence_reaches_the_terminal(home, chat, actor):
    home.skill("evil", json.dumps(f"About {EVIL}"), f"Body {EVIL}")
    home.write("skills/evil/file.md", f"File {EVIL}")
    terminal = chat()
    actor.will(call("read_skill", name="evil", file=EVIL))
    actor.will(call(EVIL, **{EVIL: EVIL}))
    actor.will(*EVIL, f"\n```{EVIL}\n{EVIL}\n```\n| a |\n|-|\n| {EVIL} |\n# `{EVIL}`")
    terminal.enter(pasted("Typed \x07\x9d0;hacked\x9c"))
    actor.will(call("save_skill", name=EVIL, description=EVIL, instructions=EVIL))
    terminal.type("save" + ENTER).sees("[y/N]").enter("n")
    for line in ["/skills", "/skill evil", "/skill evil file.md", "/evi" + TAB, "/prompt", "/prompt all"]:
        assert "hacked" in terminal.enter(line) or line.endswith(TAB)
    terminal.enter("/resume")
    terminal.enter("/resume 1")
    assert not re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", OUR_SEQUENCES.sub("", terminal.raw))


def test_no_color_has_no_styles_and_keeps_the_marks(home, actor):
    actor.will("A **bold** `move`")
    terminal = home.chat(NO_COLOR="1").ready()
    assert "A **bold** `move`" in terminal.enter("hello")
    for line in ["/help", "/skills", "/prompt", "/nope", "/resume", "/sp" + TAB]:
        terminal.enter(line)
    assert not re.search(r"\x1b\[[\d;]*m", terminal.raw)


def test_a_pipe_gets_the_replies_alone(home, actor):
    actor.will(call("save_skill", name="a", description="b", instructions="c"))
    actor.will(f"**One** {EVIL}" + " word" * 40)
    run = home.run("chat", stdin="\ufeffhello\r\n\n/nope x\n/planning more")
    assert run.stdout.startswith("**One** ") and run.stdout.endswith(" word" * 40 + "\nNoted.\n")
    assert "\x1b" not in run.stdout + run.stderr and "nobody can be asked" in run.stderr
    assert run.returncode == 1 and said(actor)[::2] == ["hello", "more"]
    assert (
        home.run("chat", "-m", "-", stdin="two\nlines").stdout == "Noted.\n"
        and said(actor)[-1] == "two\nlines"
    )


def test_five_thousand_skills_and_a_thousand_messages(home, actor):
    home.serve()
    conversation = home.api("/conversations", {})["id"]
    for number in range(500):
        home.api(f"/conversations/{conversation}/turns", {"message": f"message {number}"})
        actor.requests.clear()
    for number in range(5000):
        home.skill(f"task-{number:04}-notes", f"Does task number {number}.", f"BODY-{number}")
    terminal = home.chat("--conversation", conversation).ready()
    assert "994 earlier messages" in terminal.text and "> message 499" in terminal.text
    assert "40 of 5,005" in terminal.enter("/skills")
    assert terminal.enter("/skills 4321") == "task-4321-notes  folder\n  Does task number 4321."
    assert "Noted." in terminal.enter("/task-4999" + TAB + "go") and "BODY-4999" in json.dumps(
        actor.requests[-1]
    )
    assert "996 earlier messages" in terminal.enter("/prompt")
