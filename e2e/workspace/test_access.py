"""Who gets commands, and which domains and secrets they get."""

import json
import os
import subprocess

import pytest

from rig.basics import BINARY
from rig.knowhow import Refused, Socket, run
from rig.mock import Handler, Mock
from rig.worker import plan, read, sandbox_variables, work

KEY = "sk-0123456789abcdef"
AGENTS = 'default_agent = "closed"\n[agents.closed]\n[agents.open]\nguest_tools = ["bash"]'


def tools(model):
    return [tool["function"]["name"] for tool in model.last.get("tools", [])]


def guest(server, agent):
    """Their token, and a conversation of theirs."""
    token = server.api("POST /spaces/home/guest-tokens", {"user": "guest", "agent": agent})["token"]
    return token, server.api("POST /conversations", {}, authorization=f"Bearer {token}")["id"]


def test_members_have_commands_and_guests_only_where_their_agent_says(serve, model):
    server = serve(config=AGENTS)
    assert server.api("GET /sandbox") == {"state": "ready"} and "sandbox on" in server.log
    id = server.add_skill("s", files=[{"path": "a.sh", "text": "true"}])
    server.api(f"POST /spaces/home/skills/{id}/secrets", {"name": "KEY", "value": KEY})
    steps = read("s"), "echo ${KEY:-none} | tee outputs/a"
    assert work(server, server.begin(), *steps).results[1] == "[secret KEY]"
    assert tools(model) == ["bash", "create_file", "read_skill", "save_skill", "view_file"]

    token, chat = guest(server, "open")
    assert work(server, chat, *steps, token=token).files == {"a": b"none\n"}
    token, chat = guest(server, "closed")
    text, refusal = work(server, chat, *steps, token=token).results
    assert "scripts can't be run" in text and refusal.startswith('No tool "bash"')

    completion = json.dumps({"model": "open", "messages": [{"role": "user", "content": plan()}]}).encode()
    assert server.request("POST /v1/chat/completions", completion, content_type="application/json")[0] == 200
    assert tools(model) == ["read_skill"]


@pytest.mark.parametrize(
    ("setting", "variables", "state", "words"),
    [
        ("enabled = false", {}, "off", "enabled = false"),
        ("", {"KNOWHOW_SANDBOX": "off"}, "off", "KNOWHOW_SANDBOX=off"),
        ("", {"PATH": "/nowhere"}, "unavailable", "apt-get install bubblewrap"),
    ],
)
def test_without_a_sandbox_nothing_runs_and_the_reason_is_given(serve, setting, variables, state, words):
    server = serve(config=f"{AGENTS}\n[sandbox]\n{setting}", **variables)
    assert server.api("GET /sandbox")["state"] == state and words in server.log
    assert work(server, server.begin(), "true").results[0].startswith('No tool "bash"')
    doctor = subprocess.run(
        [BINARY, "doctor"], env=server.env, cwd=server.home, text=True, capture_output=True
    )
    assert words in doctor.stdout and doctor.returncode == (state == "unavailable")


def test_doctor_installs_the_common_packages(tmp_path):
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], **sandbox_variables()}
    doctor = subprocess.run([BINARY, "doctor"], env=env, text=True, capture_output=True)
    assert doctor.returncode == 0, doctor.stderr
    assert doctor.stdout.startswith("sandbox   works\npackages  python-docx") and "Python 3." in doctor.stdout


def test_a_secret_reaches_only_its_skills_conversations_and_is_never_shown(server):
    id, chat, length = server.add_skill("s"), server.begin(), "echo ${#KEY}"
    command = [BINARY, "skill", "set-secret", "s", "KEY", "--data=data"]
    subprocess.run(command, input=f"{KEY}\n", env=server.env, cwd=server.home, text=True, check=True)
    before, _, after = work(server, chat, length, read("s"), length).results
    assert (before, after) == ("0", str(len(KEY)))
    assert work(server, server.begin(), length).results == ["0"]

    socket, events = Socket(server, chat), []
    in_pieces = "printf %s ${KEY:0:9}; sleep 0.2; echo ${KEY:9}; seq 10000; echo $KEY; seq 10000"
    socket.send("send_message", message=plan(in_pieces))
    while not events or events[-1]["type"] != "eventual_response":
        events.append(socket.until("stream_chunk", "eventual_response"))
    assert "[secret KEY]" in json.dumps([event for event in events if "toolProgress" in json.dumps(event)])
    log = server.request(f"GET /api/conversations/{chat}/files/.logs/1.txt")[1].decode()
    listed = run(server.home, "skill", "secrets", "s", "--data=data").stdout
    assert log.count("[secret KEY]") == 2 and listed.startswith("KEY  owner")
    for shown in json.dumps(events), log, listed, json.dumps(server.api(f"GET /conversations/{chat}/export")):
        assert KEY[:9] not in shown

    server.api(f"PATCH /skills/{id}", {"enabled": False})
    assert work(server, chat, length).results == ["0"]
    server.api(f"PATCH /skills/{id}", {"enabled": True})
    assert run(server.home, "skill", "rm-secret", "s", "KEY", "--data=data").returncode == 0
    assert work(server, chat, length).results == ["0"]

    server.api(f"POST /spaces/home/skills/{id}/secrets", {"name": "KEY", "value": KEY})
    server.api(f"POST /skills/{id}/purge")
    assert not [
        file for file in (server.home / "data").glob("knowhow.db*") if KEY.encode() in file.read_bytes()
    ]


class Site(Handler):
    def do_GET(self):
        self.begin("text/plain")
        self.wfile.write(b"reached")


def test_a_domain_is_reached_only_while_its_space_allows_it(serve):
    server = serve(config="[sandbox]\nallow_private_addresses = true")
    server.api("POST /spaces", {"name": "other"})
    chat, elsewhere = server.begin(), server.api("POST /conversations", {"space": "other"})["id"]
    with Mock(Site) as site:
        domain = site.origin.removeprefix("http://")

        def reaches(conversation):
            return work(server, conversation, f"curl -s --noproxy '' {site.origin}").results == ["reached"]

        assert not reaches(chat)
        assert run(server.home, "space", "allow-domain", "home", domain, "--data=data").returncode == 0
        assert run(server.home, "space", "domains", "home", "--data=data").stdout == f"{domain}\n"
        assert reaches(chat) and not reaches(elsewhere)
        assert run(server.home, "space", "rm-domain", "home", domain, "--data=data").returncode == 0
        assert not reaches(chat)


def test_a_wrong_domain_or_secret_is_refused_with_the_cause(server):
    secrets = "/spaces/home/skills/app:planning/secrets"
    assert (
        server.api("POST /spaces/home/domains", {"domain": " API.Example.test. "})["domain"]
        == "api.example.test"
    )
    for number in range(20):
        server.api(f"POST {secrets}", {"name": f"KEY_{number}", "value": KEY})
    server.api(f"POST {secrets}", {"name": "KEY_0", "value": "replaced"})
    for route, body, words in [
        ("POST /spaces/home/domains", {"domain": "https://example.test/"}, "isn't a domain"),
        ("POST /spaces/home/domains", {"domain": "*.com"}, "isn't a domain"),
        ("DELETE /spaces/home/domains/example.test", None, "doesn't allow example.test"),
        (f"POST {secrets}", {"name": "A=B", "value": KEY}, "a variable's"),
        (f"POST {secrets}", {"name": "PATH", "value": KEY}, "the sandbox's own"),
        (f"POST {secrets}", {"name": "KEY", "value": "short"}, "can't be masked"),
        (f"POST {secrets}", {"name": "KEY", "value": KEY}, "at most 20 secrets"),
        (f"DELETE {secrets}/NONE", None, 'no secret "NONE"'),
    ]:
        with pytest.raises(Refused, match=words):
            server.api(route, body)
