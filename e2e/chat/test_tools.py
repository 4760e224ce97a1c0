"""Agents with the tools of real MCP servers."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from rig.basics import BINARY, free_port, until
from rig.mock import call
from rig.terminal import CTRL_C, ENTER

SHOP = str(Path(__file__).with_name("shop.py"))
CHILD = f"command = {json.dumps(sys.executable)}\nargs = [{json.dumps(SHOP)}]\n"


def is_gone(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return True
    return False


def open_shop(home, port, **env):
    shop = home.start(sys.executable, SHOP, str(port), env=env, stdout=subprocess.DEVNULL)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(listens)
    return shop


def use(home, actor, tool, agent=None, **arguments):
    """What the model is told of one call, in a turn where nobody can be asked."""
    actor.will(call(tool, **arguments))
    conversation = home.api("/conversations", {"agent": agent})["id"]
    home.api(f"/conversations/{conversation}/turns", {"message": "go"})
    return actor.requests[-1]["messages"][-1]["content"]


def offered(actor):
    """All but the workspace's tools."""
    names = [tool["function"]["name"] for tool in actor.requests[-1]["tools"]]
    return [name for name in names if name not in ("bash", "create_file", "view_file")]


def prefixes(actor):
    return {json.dumps([request["tools"], request["messages"][0]]) for request in actor.requests}


def test_each_agent_has_its_servers_tools_under_their_own_names_unless_two_collide(home, actor):
    home.configure(
        f"""agents.both = {{}}
        agents.one = {{ mcp = ["eu"] }}
        agents.none = {{ mcp = [] }}
        [mcp.us]\n{CHILD}tools = ["find_order"]
        [mcp.eu]\n{CHILD}"""
    )
    home.serve()
    assert use(home, actor, "us_find_order", "both", id=7) == "Order 7 has shipped."
    ours = ["read_skill", "refund", "save_skill", "shop_facts"]
    assert offered(actor) == ["eu_find_order", "misbehave", *ours, "us_find_order"]
    assert "There is no such order." in use(home, actor, "find_order", "one", id=-1)
    assert offered(actor) == ["find_order", "misbehave", *ours]
    assert "declined" in use(home, actor, "refund", "one", id=7) and not (home.folder / "refunds").exists()
    assert use(home, actor, "find_order", "none", id=7).startswith("No tool")


def test_a_server_of_the_newest_protocol_only_and_one_with_our_own_tools_names(home, actor):
    home.write("other/greet/SKILL.md", "---\ndescription: Greets.\n---\nSay ahoy.")
    home.configure(
        f"""[mcp.shop]\n{CHILD}env = {{ SHOP_REFUSES_INITIALIZE = "1" }}
        [mcp.other]\ncommand = {json.dumps(str(BINARY))}\nargs = ["mcp", "--skills", "other"]"""
    )
    home.serve()
    assert use(home, actor, "find_order", id=7) == "Order 7 has shipped."
    assert use(home, actor, "other_read_skill", name="greet") == "Say ahoy."


def test_a_child_inherits_no_secret_and_ends_with_the_server(home, actor):
    home.env |= {"KNOWHOW_MODEL_KEY": "s3cret", "OPENAI_API_KEY": "s3cret", "SHOP_KEY": "meant"}
    home.configure(f'[mcp.shop]\n{CHILD}env = {{ KEY = "is ${{SHOP_KEY}}" }}')
    home.serve()
    facts = json.loads(use(home, actor, "shop_facts"))
    facts["env"].pop("LC_CTYPE", None)  # Python sets it.
    assert facts["env"] == {"HOME": str(home.folder), "KEY": "is meant"}
    home.server.terminate()
    assert home.server.wait() == 0 and is_gone(facts["pid"])


def test_a_slow_frozen_or_dead_child_gives_an_error_and_is_restarted_only_if_it_must_be(home, actor):
    home.configure(f'[mcp.shop]\n{CHILD}confirm = []\ntimeout = 2\nenv = {{ SHOP_OPENS_AFTER = "2.5" }}')
    home.serve()

    def pid():
        # Each start outlasts the timeout, and must go on after the call that began it.
        answers = (use(home, actor, "shop_facts") for _ in range(30))
        return json.loads(next(answer for answer in answers if answer.startswith("{")))["pid"]

    first = pid()
    assert "no answer within 2 seconds. The call may still" in use(home, actor, "misbehave", how="dawdle")
    until((home.folder / "cancelled").exists)
    assert pid() == first
    assert "no answer within" in use(home, actor, "misbehave", how="freeze")
    second = pid()
    until(lambda: is_gone(first))
    assert "failed before it answered" in use(home, actor, "misbehave", how="die")
    assert pid() not in (first, second) and len(prefixes(actor)) == 1


def test_the_prefix_holds_still_while_either_side_restarts(home, actor):
    port = free_port()
    home.env["SHOP_KEY"] = "s3cret"
    home.configure(
        f"""[mcp.shop]
        url = "http://127.0.0.1:{port}/mcp?key=${{SHOP_KEY}}"
        headers = {{ Authorization = "Bearer ${{SHOP_KEY}}" }}
        confirm = ["misbehave"]"""
    )
    never_seen = home.run("serve")
    assert never_seen.returncode == 1 and 'MCP server "shop"' in never_seen.stderr
    assert "s3cret" not in never_seen.stderr

    def restart(process):
        process.kill()
        process.wait()

    shop = open_shop(home, port)
    home.serve()
    assert json.loads(use(home, actor, "shop_facts"))["headers"]["authorization"] == "Bearer s3cret"
    restart(shop)
    shop = open_shop(home, port, SHOP_HAS_MORE="1")
    assert use(home, actor, "refund", id=1) == "Refunded."
    restart(shop)
    assert "This tool's server, shop," in use(home, actor, "refund", id=2)
    restart(home.server)
    home.serve()
    assert "can't be reached, so the call was not run" in use(home, actor, "refund", id=3)
    open_shop(home, port, SHOP_HAS_MORE="1")
    assert use(home, actor, "refund", id=4) == "Refunded."
    assert (home.folder / "refunds").read_text() == "1\n4\n" and len(prefixes(actor)) == 1
    log = (home.folder / "log").read_text()
    assert "It keeps the tools that it last had" in log and "s3cret" not in log

    restart(home.server)
    home.serve()
    assert use(home, actor, "added") == "New."


def test_a_misspelt_name_in_confirm_stops_the_start(home):
    home.configure(f'[mcp.shop]\n{CHILD}confirm = ["refnud"]')
    run = home.run("serve")
    assert run.returncode == 1 and '`confirm` names "refnud"' in run.stderr and "refund," in run.stderr


def test_the_terminal_asks_before_a_tool_changes_anything(home, actor):
    home.configure(f"[mcp.shop]\n{CHILD}")
    terminal = home.chat().ready()
    actor.will(call("find_order", id=7))
    assert '● Used find_order {"id":7}\n  Order 7 has shipped.' in terminal.enter("where is it?")
    for id, answer, result in [(1, "n", "declined"), (2, "yes", "Refunded.")]:
        actor.will(call("refund", id=id))
        terminal.type("refund it" + ENTER).sees(f'│ Run refund\n│\n│ {{\n│   "id": {id}\n│ }}\n? Allow this?')
        assert result in terminal.enter(answer)
    assert (home.folder / "refunds").read_text() == "2\n"

    actor.will(call("misbehave", how="dawdle"))
    terminal.type("wait" + ENTER).sees('"dawdle"\n│ }\n? Allow this?').type("y" + ENTER)
    until((home.folder / "misbehaving").exists)
    terminal.type(CTRL_C).sees("Stopped.").ready()
    until((home.folder / "cancelled").exists)
    actor.will(call("find_order", id=8))
    assert "Order 8 has shipped." in terminal.enter("and now?")
    assert terminal.leave() == 0 and "hacked" not in terminal.raw
