"""Follows each page from top to bottom. A step names its block by some words of it, and checks the result."""

import json
import re
import sys
import threading
import tomllib
from pathlib import Path

import jsonschema
import pytest
import requests
from websockets.sync.client import connect

from rig.basics import PATIENCE, ROOT, free_port, hub_variables, node_modules
from rig.mock import call
from rig.postgres import PASSWORD, Postgres
from rig.worker import sandbox_variables

from .not_run import NOT_RUN, excuses
from .pages import PAGES, blocks
from .reader import Reader

STEPS = {}


def step(page, words):
    def register(function):
        assert STEPS.setdefault((page, words), function) is function
        return function

    return register


def steps(block):
    return [function for (page, words), function in STEPS.items() if page == block.page and block.has(words)]


def have_npm_packages(reader):
    """npx finds these pinned copies, and so asks no registry for the newest."""
    (reader.home / "node_modules").symlink_to(node_modules())
    (reader.home / ".npmrc").write_text("offline=true\nupdate-notifier=false\n")


def last_prompt(reader):
    return json.dumps(reader.actor.requests[-1]["messages"])


def last_tools(reader):
    return [tool["function"]["name"] for tool in reader.actor.requests[-1]["tools"]]


def is_shown_as(shown, actual):
    """A page may leave keys out, and has … for any text."""
    if isinstance(shown, dict):
        return all(key in actual and is_shown_as(value, actual[key]) for key, value in shown.items())
    if isinstance(shown, list):
        return len(shown) == len(actual) and all(map(is_shown_as, shown, actual))
    if isinstance(shown, str):
        return bool(re.fullmatch(re.escape(shown).replace("…", ".+"), actual, re.DOTALL))
    return actual == (pytest.approx(shown, abs=0.01) if isinstance(shown, float) else shown)


@step("README.md", "cargo run")
def the_bare_binary_prints_a_link_that_signs_in(reader, _):
    screen = reader.terminal("NO_COLOR=1 knowhow").sees("offline")
    link = re.search(r"(\S+)/sign-in#token=(\S+)", screen.raw)
    assert link[1] == reader.url
    assert reader.api("/spaces", token=link[2])["items"][0]["name"] == "home"


@step("README.md", "ANTHROPIC_API_KEY")
def the_variables_choose_a_vendors_model(reader, block):
    reader.actor.will(400)
    turn = f"! knowhow chat -m Hello --model-url {reader.actor.url}"
    reader.run(f"({block.filled('…', 'key').text}{turn})")
    [request] = reader.actor.requests
    assert block.has(f"anthropic/{request['model']} ") and "system" in request


@step("README.md", "skill new")
def a_first_skill_is_made_named_and_found(reader, block):
    _, reply, found = reader.run(block).splitlines()
    assert reply.endswith("You said: How was the release?")
    assert found.startswith("haiku ")
    assert "haiku" in [skill["name"] for skill in reader.api("/spaces/home/skills")["items"]]


@step("configuration.md", "```toml")
def the_config_declares_an_agent_and_a_skill(reader, block):
    reader.save(block, "knowhow.toml")
    reader.run("mkdir skills")
    assert "warning" not in reader.serve().read_text()
    config = tomllib.loads(block.text)
    north = config["agents"]["north"]
    assert north["id"] in json.dumps(reader.api("/agents"))
    prompt = json.dumps(reader.api("/spaces/home/agents/north/prompt"))
    assert north["instructions"] in prompt
    assert re.findall(r"\\n- ([\w-]+): ", prompt) == north["skills"]
    template = config["skills"]["weekly-report"]["files"]["template.md"]
    assert reader.run("knowhow skill show weekly-report --file template.md").rstrip() == template


@step("connect.md", "export KNOWHOW_TOKEN")
def a_token_is_made(reader, block):
    reader.use_the_scripted_model()
    reader.serve()
    reader.run(block)
    assert "laptop" in [token["label"] for token in reader.api("/tokens")["items"]]


@step("connect.md", "claude mcp add")
@step("connect.md", "codex mcp add")
@step("connect.md", '{"mcpServers"')
@step("connect.md", '{"mcp"')
def another_agents_settings_name_the_mcp_endpoint(reader, block):
    url = re.search(r'http://[^\s"]+', reader.localized(block))[0]
    token = reader.env[re.search(r"[A-Z]+_[A-Z_]+", block.text)[0]]
    headers = {"authorization": f"Bearer {token}", "accept": "application/json, text/event-stream"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert '"read_skill"' in requests.post(url, json=request, headers=headers, timeout=PATIENCE).text


@step("connect.md", "npx skills add")
def npx_installs_from_a_share_link(reader, block):
    have_npm_packages(reader)
    link = reader.url + reader.api("/spaces/home/share-links", {})["path"]
    # The flags answer its questions.
    reader.run(block.filled("LINK", f"{link} --agent codex --yes"))
    assert (reader.home / ".agents/skills/planning/SKILL.md").is_file()
    assert not (reader.home / "skills-lock.json").exists()


@step("connect.md", "skill pull")
def a_pull_fills_the_folder(reader, block):
    reader.run(block)
    assert "name: planning" in (reader.home / ".claude/skills/planning/SKILL.md").read_text()


@step("connect.md", "/share-links")
def a_share_link_has_both_indexes(reader, block):
    link = reader.url + json.loads(reader.run(block))["path"]
    for shape in ["agent-skills", "skills"]:
        index = requests.get(f"{link}/.well-known/{shape}/index.json", timeout=PATIENCE).json()
        assert [skill["name"] for skill in index["skills"]] == ["planning"]


@step("connect.md", "```python")
def the_openai_sdk_names_a_skill(reader, block):
    reader.actor.will("Three projects.")
    assert reader.python(block) == "Three projects.\n"
    assert "## Skill: planning" in last_prompt(reader)


@step("files.md", "sales.csv")
def a_file_is_uploaded_and_sent(reader, block):
    reader.use_the_scripted_model()
    reader.serve()
    reader.actor.will("It is 7.")
    assert json.loads(reader.run(block))["text"] == "It is 7."
    assert "/mnt/data/sales.csv (19 bytes)" in last_prompt(reader)


@step("files.md", "send_file")
def a_delivered_file_is_sent_as_shown(reader, block):
    reader.actor.will(call("bash", command="echo 7 > outputs/sums.csv"))
    reader.actor.will("Done.")
    with connect(f"ws://{reader.address}/ws?token={reader.token}", proxy=None) as socket:
        socket.send(
            json.dumps({"action": "create_conversation_session", "requestId": "1", "agentId": "north"})
        )
        session = json.loads(socket.recv(PATIENCE))["data"]["sessionId"]
        turn = {"action": "send_message", "requestId": "2", "sessionId": session, "message": "Sum it up"}
        socket.send(json.dumps(turn))
        while (event := json.loads(socket.recv(PATIENCE)))["type"] != "eventual_response":
            pass
    assert event["data"]["data"]["directive"] == json.loads(block.text)


@step("http.md", "/turns")
def a_turn_is_run_over_rest(reader, block):
    reader.use_the_scripted_model()
    reader.serve()
    reader.actor.will("Three projects.")
    answer = json.loads(reader.run(block))
    assert answer.keys() == {"turn_id", "message_id", "text", "usage"}
    assert answer["text"] == "Three projects."
    assert "## Skill: planning" in last_prompt(reader)


@step("models.md", "```toml")
def an_agent_has_its_own_model_and_the_others_the_default(reader, block):
    # The vendors' addresses are replaced, and the call is refused once it has been seen.
    local = re.sub(r"(?m)^\[models\..*", rf'\g<0>\nurl = "{reader.actor.url}"', block.text)
    local = f'default_agent = "north"\n{local}[agents.other]\n'
    reader.save(block.filled(block.text, local), "knowhow.toml")
    reader.env |= {"ANTHROPIC_API_KEY": "key", "OPENAI_API_KEY": "key"}
    for agent in ["north", "other"]:
        reader.actor.will(400)
        reader.run(f"! knowhow chat --agent {agent} -m Hello")
    deep, quick = reader.actor.requests
    models = tomllib.loads(block.text)["models"]
    assert f"openai/{deep['model']}" == models["deep"]["model"]
    assert deep["reasoning"]["effort"] == models["deep"]["reasoning"]
    assert f"anthropic/{quick['model']}" == models["quick"]["model"]


@step("operations.md", "knowhow serve")
def a_replica_serves_from_postgres(reader, block):
    postgres = Postgres()
    reader.callback(postgres.close)
    block = block.filled("db.example.com/knowhow", f"127.0.0.1:{postgres.port}/postgres")
    block = block.filled("PGPASSWORD=…", f"PGPASSWORD='{PASSWORD}'").filled("…", "the-owners-token")
    settings, serve = block.lines()
    reader.run(settings)
    log = reader.serve(serve)
    reader.api("/spaces", {"name": "support"})
    assert postgres.sql(f"{postgres.server_url}?schema=knowhow", "SELECT count(*) FROM spaces") == "2"
    assert "Knowhow is serving" in [json.loads(line)["message"] for line in log.read_text().splitlines()]


@step("operations.md", "knowhow backup")
def a_backup_moves_the_data_to_sqlite(reader, block):
    reader.run(block)
    assert (reader.home / "monday.db").stat().st_mode & 0o777 == 0o600
    assert "support" in reader.run("knowhow space list --database sqlite:copy.db")


@step("protocol.md", "create_conversation_session")
def the_frames_are_answered_as_shown(reader, block):
    actions, events = (
        json.loads((ROOT / f"docs/schemas/{kind}.schema.json").read_text()) for kind in ["action", "event"]
    )
    reader.use_the_scripted_model()
    reader.serve()
    # Words that arrive together are sent as one token.
    first_is_seen = threading.Event()
    reader.actor.will("Here", first_is_seen, " is the plan.")
    session = None
    with connect(f"ws://{reader.address}/ws?token={reader.token}", proxy=None) as socket:
        for line in block.lines():
            arrow, frame = line.text[0], json.loads(line.text[1:].replace(",…", ""))
            if arrow == "→":
                frame = {key: session if value == "…" else value for key, value in frame.items()}
                jsonschema.validate(frame, actions)
                socket.send(json.dumps(frame))
                continue
            event = json.loads(socket.recv(PATIENCE))
            while event["type"] == "stream_token" != frame["type"]:
                event = json.loads(socket.recv(PATIENCE))
            jsonschema.validate(event, events)
            assert is_shown_as(frame, event), line
            if event["type"] == "stream_token":
                first_is_seen.set()
            session = session or event["data"]["sessionId"]
    assert "## Skill: planning" in last_prompt(reader)


@step("search.md", "skill eval")
def the_default_embedding_model_finds_the_skill(reader, block):
    del reader.env["KNOWHOW_EMBEDDING_MODEL"]
    reader.env |= hub_variables()
    printed = reader.run(block)
    assert re.search(r"(?m)^invoices .* suggested ", printed)
    assert "keywords and meaning" in printed
    [weights] = reader.home.glob(".cache/knowhow/models/**/model.safetensors")
    assert block.has(f"{weights.stat().st_size / 1e6:.0f} MB")


@step("search.md", "--queries")
def each_query_gives_a_line(reader, block):
    assert len(reader.run(block).splitlines()) == 1


@step("search.md", "```json")
def the_line_is_as_shown(reader, block):
    shown, printed = json.loads(block.text), json.loads(reader.printed)
    assert shown.keys() == printed.keys() and is_shown_as(shown, printed)


@step("skills.md", "```markdown")
def the_skill_has_no_problem(reader, block):
    reader.save(block, "skills/weekly-report/SKILL.md")
    checked = json.loads(reader.run("knowhow skill check skills --strict --json"))
    assert is_shown_as([{"path": "…", "name": "weekly-report", "loads": True, "problems": []}], checked)


@step("skills.md", "printf")
def the_skill_gets_its_file(reader, block):
    reader.run(block)
    assert (reader.home / "skills/weekly-report/template.md").read_text()


@step("skills.md", "skill check")
def the_skill_is_checked_listed_and_shown(reader, block):
    printed = reader.run(block)
    assert re.search(r"(?m)^weekly-report .* weekly report\.", printed)
    assert printed.endswith((reader.home / "skills/weekly-report/template.md").read_text())


@step("skills.md", "```text")
def the_prompt_is_laid_out_as_drawn(reader, block):
    reader.use_the_scripted_model()
    reader.env |= {"KNOWHOW_SKILL_PLACEMENT": "after-history", "KNOWHOW_SKILLS_DIR": "skills"}
    reader.run("knowhow chat -m One; knowhow chat -c -m Two --skill weekly-report; knowhow chat -c -m Three")
    first, named, after = reader.actor.requests
    listed, heading = (text.replace("name", "weekly-report") for text in re.findall('"(.+?)"', block.text))
    system, *history, this_turn, user = named["messages"]
    assert re.findall(r"(?m)^\w+(?: \w+)?", block.text) == ["tools", "system", "history", "this turn", "user"]
    assert first["tools"] == named["tools"] and last_tools(reader) == sorted(last_tools(reader))
    assert "weekly-report" not in json.dumps(named["tools"])
    assert listed.replace("description", "Writes the team's") in system["content"]
    assert heading in this_turn["content"]
    assert user == {"role": "user", "content": "Two"}
    assert after["messages"][:-2] == [system, *history, user]


@step("teams.md", "space new")
def a_space_gets_a_manager(reader, block):
    token = reader.run(block).split()[-1]
    reader.serve()
    assert is_shown_as([{"name": "support", "role": "manager"}], reader.api("/spaces", token=token)["items"])


@step("teams.md", "guest-tokens")
def both_ways_give_a_token_for_the_same_guest(reader, block):
    printed = reader.run(block)
    answer, end = json.JSONDecoder().raw_decode(printed)
    for token in [answer["token"], printed[end:].strip()]:
        for origin, works in [("https://app.example.com", True), ("https://other.example.com", False)]:
            headers = {"authorization": f"Bearer {token}", "origin": origin}
            me = requests.get(f"{reader.url}/api/me", headers=headers, timeout=PATIENCE)
            assert (answer["user_id"] in me.text) == works


@step("teams.md", "skill edit")
def a_skill_is_changed_restored_and_deleted(reader, block):
    reader.env["EDITOR"] = "sed -i s/Fill/Pencil/"
    assert "\n-Fill in template.md.\n+Pencil in template.md.\n" in reader.run(block)
    assert "weekly-report" not in reader.run("knowhow skill list")
    reader.run("knowhow skill restore weekly-report")
    assert reader.run("knowhow skill show weekly-report").startswith("Fill in template.md.")


@step("terminal.md", "--continue")
def each_way_to_chat_gets_a_reply(reader, block):
    reader.use_the_scripted_model()
    reader.serve()
    block = block.filled("https://kh.example.com", reader.url).filled("…", reader.token)
    *interactive, scripted = block.lines()
    for number, line in enumerate(interactive):
        terminal = reader.terminal(line).ready()
        assert "Noted." in terminal.enter(f"Message {number}")
        assert terminal.leave() == 0
        assert (f"Message {number - 1}" in last_prompt(reader)) == line.has("--continue")
    assert reader.run(scripted).strip() == "Noted."
    assert "## Skill: planning" in last_prompt(reader)


@step("terminal.md", "```text")
def a_turn_looks_as_shown(reader, block):
    typed, shown = block.text.strip().split("\n\n", 1)
    reader.actor.will(call("read_skill", name="planning"))
    reader.actor.will("Three projects, each with an outcome:\n\nPack, move and unpack.")
    screen = reader.terminal("knowhow chat").ready().enter(typed.removeprefix("> "))
    assert is_shown_as(re.sub(r"\d[\d,]*", "…", shown), screen), screen


@step("terminal.md", "plan.md")
def each_line_of_a_pipe_is_a_turn(reader, block):
    reader.actor.will("A long plan.")
    reader.actor.will("A plan.")
    reader.run(block)
    assert (reader.home / "plan.md").read_text() == "A long plan.\nA plan.\n"
    assert ["## Skill: planning" in str(request) for request in reader.actor.requests[-2:]] == [True, False]


@step("tools.md", "```toml")
def agents_get_the_tools_of_their_servers(reader, block):
    have_npm_packages(reader)
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    reader.start([sys.executable, str(Path(__file__).with_name("orders.py")), str(port)], url)
    reader.save(block.filled("https://orders.example.com", url), "knowhow.toml")
    reader.run("mkdir docs; echo 'Open at nine.' > docs/hours.txt; ORDERS_TOKEN=secret")
    reader.use_the_scripted_model()
    reader.serve("knowhow serve --config knowhow.toml")

    def result(agent, tool, **arguments):
        reader.actor.will(call(tool, **arguments))
        conversation = reader.api("/conversations", {"agent": agent})["id"]
        reader.api(f"/conversations/{conversation}/turns", {"message": "Go."})
        return reader.actor.requests[-1]["messages"][-1]["content"]

    assert "Bearer secret" in result("support", "who_am_i")
    assert "Refunded." not in result("support", "issue_refund")
    supports = set(last_tools(reader))
    assert "issue_refund" in supports
    assert "Open at nine." in result("north", "read_text_file", path=str(reader.home / "docs/hours.txt"))
    assert set(last_tools(reader)) ^ supports == set(tomllib.loads(block.text)["mcp"]["files"]["tools"])


@step("workspace.md", "knowhow doctor")
def the_sandbox_works(reader, block):
    reader.env |= sandbox_variables()
    assert reader.run(block).startswith("sandbox   works")


@step("workspace.md", "allow-domain")
def a_domain_is_allowed_and_removed(reader, block):
    assert "api.example.com" in reader.run(block).splitlines()


@step("workspace.md", "set-secret")
def a_secret_is_stored_and_removed(reader, block):
    assert "\nWEATHER_KEY  owner" in reader.run(block)


@step("workspace.md", "```toml")
def the_default_settings_give_a_sandbox(reader, block):
    reader.save(block, "knowhow.toml")
    reader.serve()
    assert reader.api("/sandbox") == {"state": "ready"}


def test_every_block_has_a_step_or_a_reason_for_none():
    found = [block for page in PAGES for block in blocks(page)]
    assert [str(block) for block in found if not steps(block) and not excuses(block)] == []
    # Words that fit a second block would let that one in unseen.
    for page, words in STEPS:
        assert len([block for block in blocks(page) if block.has(words)]) == 1, (page, words)
    for entry in NOT_RUN:
        excused = [block for block in found if entry in excuses(block)]
        assert len(excused) == 1 or {block.language.partition(",")[0] for block in excused} == {"rust"}, entry


@pytest.mark.parametrize("page", sorted({page for page, _ in STEPS}))
def test_a_new_user_follows(page, tmp_path, actor):
    with Reader(tmp_path, actor) as reader:
        for block in blocks(page):
            print(f"At {block}")
            for function in steps(block):
                function(reader, block)
