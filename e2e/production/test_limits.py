"""Ten times each limit is refused by name, by a server that can't have more than 400 MiB."""

import base64
import gzip
import io
import json
import os
import resource
import socket
import struct
import tarfile
import zipfile

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from rig.basics import PATIENCE, until, zipped
from rig.knowhow import Refused, Socket, run

KIB, MIB = 1 << 10, 1 << 20
HEAD = b"---\nname: a\ndescription: d\n"
SKILL = HEAD + b"---\nText."
ZEROS = gzip.compress(bytes(MIB))


@pytest.fixture
def server(serve, tmp_path):
    """It is stopped if it takes a minute of CPU."""
    server = serve(
        f"sqlite:{tmp_path}/db",
        prefix=["prlimit", f"--data={400 * MIB}", "--cpu=60"],
        TOKIO_WORKER_THREADS="2",
    )
    yield server
    assert server.say(server.begin(), "alive?") == "re: alive?"
    assert all(skill["source"] != "space" for skill in server.items("/spaces/home/skills"))
    print(f"peak: {server.peak_mib} MiB")


def header(name, size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.size, info.type = size, kind
    return info.tobuf(tarfile.GNU_FORMAT)


def entry(name, content):
    return header(name, len(content)) + content + bytes(-len(content) % 512)


def tar_gz(*sizes):
    """A skill with files of so many MiB. Each MiB is a gzip member, so it needs compressing only once."""
    files = (gzip.compress(header(f"a/{n}", size * MIB)) + ZEROS * size for n, size in enumerate(sizes))
    return gzip.compress(entry("a/SKILL.md", SKILL)) + b"".join(files) + gzip.compress(bytes(1024))


def lying_zip():
    """It says that 160 MiB are 10 bytes."""
    archive = zipped({"a/SKILL.md": SKILL, "a/x": bytes(160 * MIB)})
    return archive.replace(struct.pack("<I", 160 * MIB), struct.pack("<I", 10))


def million_skills():
    """Empty, as a million with text would pass the archive's own limit first."""
    template = bytearray(header("0000000/SKILL.md", 0))
    checksum, archive = int(template[148:154], 8) - sum(template[:7]), io.BytesIO()
    with gzip.GzipFile(fileobj=archive, mode="w", compresslevel=1) as packed:
        for n in range(1_000_000):
            template[:7] = b"%07d" % n
            template[148:154] = b"%06o" % (checksum + sum(template[:7]))
            packed.write(template)
    return archive.getvalue()


def alias_bomb():
    levels = "".join(f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 10)}]\n" for n in range(1, 12))
    return HEAD + f"k0: &k0 [lol]\n{levels}---\nText.".encode()


UPLOADS = {
    "skill_md": (lambda: SKILL + b"x" * 10 * MIB, "1 MiB"),
    "frontmatter": (lambda: HEAD + b"key: " + b"x" * 640 * KIB + b"\n---\nText.", "64 KiB"),
    "file": (lambda: tar_gz(160), "16 MiB"),
    "skill": (lambda: tar_gz(*[16] * 30), "64 MiB"),
    "skill_past_an_archive": (lambda: tar_gz(*[16] * 40), "512 MiB"),
    "files": (lambda: zipped({"a/SKILL.md": SKILL} | {f"a/{n}": b"" for n in range(20_000)}), "2,000 files"),
    "archive_bomb": (lambda: tar_gz(5120), "512 MiB"),
    "name_bomb": (
        lambda: gzip.compress(header("x", 5120 * MIB, tarfile.GNUTYPE_LONGNAME)) + ZEROS * 5120,
        "1 MiB",
    ),
    "lying_zip": (lying_zip, "can't be read"),
    "skills": (million_skills, "100,000 skills"),
    "alias_bomb": (alias_bomb, "aliases or nesting"),
}


@pytest.mark.parametrize("name", UPLOADS)
def test_an_upload(server, name):
    make, words = UPLOADS[name]
    assert words in server.request("POST /api/spaces/home/import", make())[1].decode()


@pytest.mark.parametrize(
    "route, mib", [("spaces/home/import", 512), ("spaces/home/skills", 96), ("conversations", 16)]
)
def test_a_body_is_refused_by_its_stated_length(server, route, mib):
    headers = {"content_length": str(10 * mib * MIB), "content_type": "application/json"}
    with pytest.raises(Refused, match=f"{mib} MiB") as refusal:
        server.api(f"POST /{route}", b"{", **headers)
    assert refusal.value.status == 413


def test_a_skill_made_from_json(server):
    for fields, words in [
        ({"instructions": "x" * 10 * MIB}, "1 MiB"),
        ({"files": [{"path": f"{n}", "text": ""} for n in range(2_001)]}, "2,000 files"),
        ({"files": [{"path": f"{n}", "text": ""} for n in range(20_000)]}, "20000 JSON values"),
    ]:
        with pytest.raises(Refused, match=words):
            server.add_skill("a", **fields)


SKILLS, TURNS, V1 = "/api/spaces/home/skills", "/api/conversations/ID/turns", "/v1/chat/completions"
NEW_SKILL = '{"name":"a","description":"d","instructions":"i",'
CHAT = '{"model":"north","messages":[{"role":"user","content":"Hi"}],'
CALL = '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"find_skills","arguments":'
SEND = '{"action":"send_message","sessionId":"ID","message":"Hi",'
TYPED = '{"name":"a","description":"d","frontmatter":"","instructions":"'
EARLIER = json.dumps({"role": "user", "content": "x" * 10 * KIB}) + ","

# A route, the body's size in MiB, its start, what is repeated to fill it, and its end.
BODIES = {
    "unknown_field": ("/api/conversations", 15, '{"a":[', "0,", "0]}"),
    "unknown_field_of_a_skill": (SKILLS, 90, '{"a":[', "0,", "0]}"),
    "long_key": ("/api/conversations", 15, '{"', "x", '":0}'),
    "string_out_of_place": (TURNS, 15, '{"stream":"', "\x7f", '"}'),
    "escaped_name": ("/api/conversations", 15, '{"space":"', "x" * 99 + "\\n", '"}'),
    "files": (SKILLS, 90, NEW_SKILL + '"files":[', '{"path":""},', "{}]}"),
    "path": (SKILLS, 15, NEW_SKILL + '"files":[{"text":"","path":"../', "\x7f", '"}]}'),
    "origins": ("/api/tokens", 15, '{"origins":[', '"",', '""]}'),
    "query": ("/api/spaces/home/search", 15, '{"query":"', "a b ", '"}'),
    "trial": ("/api/spaces/home/trials", 15, '{"query":"', "a b ", '"}'),
    "images": (TURNS, 15, '{"message":"Hi","images":[', '{"a":0},', "0]}"),
    "sign_in": ("/sign-in", 1, '{"a":[', '{"a":0},', "0]}"),
    "editor": ("/space/home/check", 15, TYPED, "*a* ", '"}'),
    "messages": (V1, 15, '{"model":"north","messages":[', '{"role":"user"},', "{}]}"),
    "stream_options": (V1, 15, CHAT + '"stream_options":[', "[0],", "0]}"),
    "long_content": (V1, 15, '{"model":"north","messages":[{"role":"user","content":"', "x", '"}]}'),
    "long_history": (V1, 15, '{"model":"north","messages":[', EARLIER, '{"role":"user","content":"Hi"}]}'),
    "image": (TURNS, 15, '{"message":"Hi","images":[{"url":"data:image/png;base64,', "AAAA", '"}]}'),
    "mcp_values": ("/mcp", 1, CALL + '{"a":[', '{"a":0},', "0]}}}"),
    "mcp_string": ("/mcp", 1, CALL + '{"query":"', "a b ", '"}}}'),
    "frame_values": ("/ws", 15, SEND + '"files":[', "0,", "0]}"),
    "frame_string": ("/ws", 15, SEND + '"stream":"', "\x7f", '"}'),
}


def growth_mib(server, route, body):
    """How far one request raises the server's peak."""
    client = Socket(server)
    server.say(client.conversation, "Warm up.")
    before = server.peak_mib
    if route == "/ws":
        client.socket.send(body.replace("ID", client.session, 1))
        answer = client.socket.recv(PATIENCE)
    else:
        headers = {"content_type": "application/json", "accept": "application/json, text/event-stream"}
        route = route.replace("ID", client.conversation)
        answer = server.request(f"POST {route}", body.encode(), sec_fetch_site="same-origin", **headers)
    print(f"{len(body) / MIB:.1f} MiB took {server.peak_mib - before} MiB: {str(answer)[:150]}")
    return server.peak_mib - before


@pytest.mark.parametrize("name", BODIES)
def test_a_body_takes_about_three_times_its_size(server, name):
    route, mib, start, repeated, end = BODIES[name]
    body = start + repeated * ((mib * MIB - KIB) // len(repeated)) + end
    assert growth_mib(server, route, body) <= 3 * mib + 10


@pytest.mark.parametrize(
    "route, start, end, values, most_mib",
    [
        ("/api/conversations", '{"a":[', "]}", 5_000, 5),
        (SKILLS, '{"a":[', "]}", 20_000, 12),
        (V1, CHAT + '"tools":[{"function":{"name":"t","parameters":{"a":[', "]}}}]}", 100_000, 60),
    ],
    ids=["ordinary", "skill", "completion"],
)
def test_a_body_with_the_most_values_takes_a_fixed_amount(server, route, start, end, values, most_mib):
    """An object with one field is the value that takes most memory."""
    nested = '{"a":' * 49 + "0" + "}" * 49
    assert growth_mib(server, route, start + ",".join([nested] * (values // 50 - 1)) + end) <= most_mib


def test_a_body_with_the_largest_skill_takes_about_three_times_its_size(server):
    files = [{"path": f"{n}", "base64": base64.b64encode(os.urandom(16 * MIB)).decode()} for n in range(4)]
    body = NEW_SKILL + f'"files":{json.dumps(files)}}}'
    assert growth_mib(server, SKILLS, body) <= 3 * len(body) / MIB
    (skill,) = [skill for skill in server.items("/spaces/home/skills") if skill["name"] == "a"]
    server.api(f"DELETE /skills/{skill['id']}")


def test_an_export_is_not_held_in_memory(serve, tmp_path):
    server = serve(f"sqlite:{tmp_path}/db")
    for n in range(60):
        content = base64.b64encode(os.urandom(2 * MIB)).decode()
        server.add_skill(f"s{n}", files=[{"path": "noise", "base64": content}])
    server.kill()
    server.start()
    server.api("GET /me")
    before = server.peak_mib
    status, archive = server.request("GET /api/spaces/home/export")
    print(f"{len(archive) // MIB} MiB took {server.peak_mib - before} MiB")
    assert status == 200 and len(zipfile.ZipFile(io.BytesIO(archive)).namelist()) == 120
    assert server.peak_mib - before < 80
    assert server.request("GET /api/spaces/home/export")[1] == archive


def test_a_message_a_frame_and_tool_steps(server, model):
    client = Socket(server)
    with pytest.raises(Refused, match="1 MiB"):
        client.ask("send_message", message="x" * 10 * MIB)
    with pytest.raises(Refused, match="after they were switched off"):
        server.say(client.conversation, "loop")
    assert len(model.bodies) == 5 and json.loads(model.bodies[-1])["tool_choice"] == "none"

    client.socket.socket.sendall(b"\x81\xff" + struct.pack(">Q", 160 * MIB) + bytes(4))
    with pytest.raises(Refused, match="16 MiB"):
        client.reply()
    with pytest.raises(ConnectionClosed):
        client.socket.recv(PATIENCE)


def test_a_folder_too_deep(tmp_path):
    deep = tmp_path.joinpath("skills", *["d"] * 80)
    deep.mkdir(parents=True)
    (deep / "SKILL.md").write_bytes(SKILL)
    (found,) = json.loads(run(tmp_path, "skill", "check", "--json", "skills").stdout)
    assert not found["loads"] and "8" in found["problems"][0]["message"]


def test_caps_from_the_config(serve, tmp_path):
    (tmp_path / "knowhow.toml").write_text("[limits]\nconnections = 6\nuser_connections = 3\nuser_turns = 9")
    server = serve("sqlite::memory:", KNOWHOW_USER_TURNS="2")
    clients = [Socket(server) for _ in range(3)]
    for client in clients[:2]:
        client.ask("send_message", message="wait")
    with pytest.raises(Refused, match="limit of 2 running turns"):
        clients[2].ask("send_message", message="wait")
    for _ in range(27):
        with pytest.raises(InvalidStatus, match="429"):
            Socket(server)
    host, port = server.address.split(":")
    idle = [socket.create_connection((host, int(port))) for _ in range(57)]
    with pytest.raises(Refused, match="limit of 6 connections"):
        server.begin()
    for connection in idle:
        connection.close()
    until(lambda: server.request("GET /healthz")[0] == 200)


def test_by_default_one_token_holds_a_thousand_sockets_with_a_turn_on_each(serve, model, tmp_path):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    server = serve(f"sqlite:{tmp_path}/db", prefix=["prlimit", f"--nofile=1024:{hard}"])
    clients = [Socket(server) for _ in range(1000)]
    for client in clients:
        client.send("send_message", message="wait")
    until(lambda: len(model.bodies) == 1000)
    model.release.set()
    assert [client.reply() for client in clients] == ["re: wait"] * 1000


def test_clients_that_stop_reading_cost_no_memory_and_hold_up_nobody(server):
    """Each asks for a page of 1 MiB 500 times, and reads none: 10 GiB if the answers were queued."""
    conversation = server.begin()
    server.say(conversation, "flood")
    deaf = [Socket(server, conversation, max_queue=1) for _ in range(20)]
    for client in deaf:
        for _ in range(500):
            client.send("get_conversation_messages")
    other = server.begin()
    for n in range(50):
        assert server.say(other, f"{n}") == f"re: {n}"
    assert server.peak_mib < 200
