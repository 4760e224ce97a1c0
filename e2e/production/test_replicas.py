"""Two processes that share nothing but a PostgreSQL."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig.basics import until
from rig.knowhow import Refused, Socket


@pytest.fixture
def pair(serve, postgres):
    url = postgres.new_url()
    return serve(url), serve(url)


def shifted(offset):
    """The variables that give a process a wrong clock."""
    library = subprocess.check_output(
        ["faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD"], text=True
    ).strip()
    return {"LD_PRELOAD": library, "FAKETIME": offset, "DONT_FAKE_MONOTONIC": "1"}


def waiting(server):
    client = Socket(server)
    client.ask("send_message", message="wait")
    client.until("stream_token")
    return client


def test_six_may_start_together_and_any_serves_any_conversation(serve, postgres):
    url = postgres.new_url()
    servers = [serve(url) for _ in range(6)]
    conversation = servers[0].begin()
    assert [server.say(conversation, f"{n}") for n, server in enumerate(servers)] == [
        f"re: {n}" for n in range(6)
    ]
    assert len(servers[-1].texts(conversation)) == 12


def test_both_send_the_same_prefix_and_see_a_change_on_their_next_turn(pair, model):
    one, other = pair
    skills = [server.add_skill(name) for server, name in zip(pair * 2, ["ab", "a-c", "z", "a1"], strict=True)]
    for server in pair:
        server.say(server.begin(), "hi")
    assert model.bodies[0] == model.bodies[1] and b"- a-c: About a-c." in model.bodies[0]

    conversation = one.begin()
    for n, (editor, speaker) in enumerate([pair, pair[::-1]] * 2):
        editor.api(f"PATCH /skills/{skills[0]}", {"description": f"Edit {n}.", "instructions": f"Text {n}."})
        speaker.say(conversation, "hi", skill="ab")
        assert f"- ab: Edit {n}.".encode() in model.bodies[-1] and f"Text {n}.".encode() in model.bodies[-1]

    for server in pair:
        server.say(conversation, "more")
    earlier, later = (json.loads(body) for body in model.bodies[-2:])
    assert {**later, "messages": later["messages"][:-2]} == earlier


def test_of_twenty_turns_at_once_one_runs(pair):
    conversation = pair[0].begin()

    def attempt(client):
        try:
            return client.ask("send_message", message="wait")["status"]
        except Refused as refusal:
            return refusal.code

    with ThreadPoolExecutor(20) as pool:
        outcomes = list(pool.map(attempt, [Socket(server, conversation) for server in pair * 10]))
    assert (outcomes.count(202), outcomes.count("TURN_IN_PROGRESS")) == (1, 19)
    assert pair[1].texts(conversation) == ["wait"]


def test_the_other_follows_cancels_and_confirms(pair, model):
    one, other = pair
    first = waiting(one)
    other.api(f"POST /conversations/{first.conversation}/cancel")
    first.until("cancelled")

    first.ask("send_message", message="save")
    first.until("write_confirmation_required")
    elsewhere = Socket(other, first.conversation)
    assert elsewhere.ask("get_session")["data"]["status"] == "active"
    assert "Say SAVED." in json.dumps(elsewhere.until("write_confirmation_required"))
    elsewhere.ask("confirm_tool_action", approved=True)
    assert (elsewhere.reply(), first.reply()) == ("re: save", "re: save")
    assert "saved" in [skill["name"] for skill in other.items("/spaces/home/skills")]


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_replicas_turn_is_interrupted_within_15_seconds_whatever_the_clocks_say(
    serve, postgres, model, death
):
    url = postgres.new_url()
    one, other = serve(url, **shifted("+1h")), serve(url, **shifted("-1h"))
    first, slow = waiting(one), waiting(other)
    with pytest.raises(Refused, match="in progress"):
        one.say(slow.conversation, "me too")
    follower = Socket(other, first.conversation)
    follower.ask("get_session")
    follower.until("stream_token")

    one.process.send_signal(death)
    until(lambda: not other.api(f"GET /conversations/{first.conversation}")["busy"], seconds=15)
    with pytest.raises(Refused) as refusal:
        follower.reply()
    assert refusal.value.code == "TURN_INTERRUPTED"
    assert other.say(first.conversation, "again") == "re: again"
    statuses = [turn["status"] for turn in other.items(f"/conversations/{first.conversation}/turns")]
    assert statuses == ["answered", "interrupted"]

    model.release.set()
    assert slow.reply() == "re: wait"
    if death == signal.SIGSTOP:
        one.process.send_signal(signal.SIGCONT)
        with pytest.raises(Refused, match="went on without it"):
            first.reply()
    assert other.texts(first.conversation) == ["wait", "again", "re: again"]


def test_a_replica_with_other_app_skills_says_so(serve, postgres, tmp_path):
    url, skill = postgres.new_url(), tmp_path / "skills/extra/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: extra\ndescription: Only here.\n---\nText.")
    usual = [serve(url), serve(url)]
    until(lambda: all(b"knowhow_other_replicas 1" in server.request("GET /metrics")[1] for server in usual))
    assert "differs" not in usual[0].log

    odd = serve(url, "--skills", tmp_path / "skills")
    until(lambda: "differs from 2 of 2 others in its app skills" in odd.log)
    assert b"knowhow_differing_replicas 2" in odd.request("GET /metrics")[1]
    skill.unlink()
    until(lambda: "no longer differs" in odd.log)
