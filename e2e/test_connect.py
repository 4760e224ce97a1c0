"""Other agents' own clients: the MCP SDK, `npx skills` and the OpenAI SDK."""

import hashlib
import json
import os
import subprocess

import httpx2
import openai
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.extensions.skills.client import SkillsClientExtension

from rig.basics import BINARY, TOKEN, node_modules
from rig.mock import Handler, Mock, call

BINARY_FILE = bytes(range(256)) * 64
FILES = {"assets/logo.png": BINARY_FILE, "notes/é 1.md": "\ufeffWindows\r\n".encode(), "empty": b""}
DISPUTED = ["&x [yes, 2026-01-01]\ny: *x", "[a, !tag b]", "{<<: {a: 1}}", "1_000", "0b11", '"a\u2028b"']
SKILLS = {
    "brand": "---\nname: brand\ndescription: Applies the brand.\nlicense: MIT\n---\nUse BANANA.\n",
    "Sloppy_One": "\ufeff---\r\ndescription: Use when: asked\r\nmetadata:\r\n  v: 1.10\r\n---\r\nText.\r\n",
    **{
        f"yaml{n}": f"---\nname: yaml{n}\ndescription: d\nx: {x}\n---\nText.\n"
        for n, x in enumerate(DISPUTED)
    },
}
NAMES = ["brand", "planning", "sloppy-one", *(f"yaml{n}" for n in range(len(DISPUTED)))]


class Reader(Handler):
    """Calls the tool that the user's message names, and otherwise repeats the last message."""

    def do_POST(self):
        request = json.loads(self.body())
        said = request["messages"][-1]["content"]
        self.begin()
        if said in [tool["function"]["name"] for tool in request["tools"]]:
            self.say(call(said, name="brand"))
        elif said == "system":
            self.say(request["messages"][0]["content"])
        else:
            for word in said.partition(" "):
                self.say(word)
        self.end()


@pytest.fixture
def model():
    with Mock(Reader) as model:
        yield model


@pytest.fixture
def folder(tmp_path):
    for path, content in [
        *((f"{name}/SKILL.md", text.encode()) for name, text in SKILLS.items()),
        *((f"brand/{path}", content) for path, content in FILES.items()),
    ]:
        (tmp_path / "skills" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "skills" / path).write_bytes(content)
    return tmp_path / "skills"


@pytest.fixture
def server(server, folder):
    """The folder's skills are imported, so these are served from the database."""
    subprocess.run([BINARY, "skill", "add", folder, "--server", server.url], env=server.env, check=True)
    return server


def authorized(server):
    return {
        "base_url": server.url,
        "headers": {"authorization": f"Bearer {TOKEN}"},
        "trust_env": False,
    }


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_the_mcp_sdk_lists_and_reads_skills(server, folder, tmp_path, transport, mode):
    async with httpx2.AsyncClient(**authorized(server)) as http:
        if transport == "http":
            way = streamable_http_client(f"{server.url}/mcp", http_client=http)
        else:
            home = {"HOME": str(tmp_path / "empty")}
            way = StdioServerParameters(command=str(BINARY), args=["mcp", "--skills", str(folder)], env=home)
        async with Client(way, mode=mode, extensions=[SkillsClientExtension()]) as client:
            extension = client.extension(SkillsClientExtension)
            skills = (await extension.list_skills()).skills
            assert [s.frontmatter["name"] for s in skills] == NAMES
            for skill in skills:
                assert (await extension.get_skill(skill.uri)).skill == skill
                for file in skill.resources:
                    # The SDK also compares the frontmatter with the entry's.
                    content = (await extension.read_file(skill, file.uri)).content
                    assert file.digest == f"sha256:{hashlib.sha256(content).hexdigest()}"
            for path, content in FILES.items():
                assert (await extension.read_file(skills[0], path)).content == content

            assert "- brand: Applies the brand." in client.instructions
            assert [tool.name for tool in (await client.list_tools()).tools] == ["find_skills", "read_skill"]
            assert "brand" in (await client.call_tool("find_skills", {"query": "brand"})).content[0].text
            assert "BANANA" in (await client.call_tool("read_skill", {"name": "brand"})).content[0].text
            assert "brand" in [prompt.name for prompt in (await client.list_prompts()).prompts]
            assert "BANANA" in (await client.get_prompt("brand")).messages[0].content.text


def test_npx_skills_installs_from_a_share_link_until_it_is_revoked(server, tmp_path):
    def add(project):
        (tmp_path / project).mkdir()
        env = {"PATH": f"{node_modules()}/.bin:{os.defpath}", "HOME": str(tmp_path), "DISABLE_TELEMETRY": "1"}
        command = ["skills", "add", server.url + link["path"], "--skill", "*", "--agent", "claude-code", "-y"]
        return subprocess.run(command, cwd=tmp_path / project, env=env, capture_output=True, text=True)

    with httpx2.Client(**authorized(server)) as http:
        link = http.post("/api/spaces/home/share-links", json={}).json()
        run = add("before")
        assert run.returncode == 0, run.stdout + run.stderr
        installed = tmp_path / "before/.claude/skills"
        assert sorted(os.listdir(installed)) == NAMES
        assert {path: (installed / "brand" / path).read_bytes() for path in FILES} == FILES

        http.delete(f"/api/spaces/home/share-links/{link['id']}").raise_for_status()
        assert http.get(link["path"] + "/.well-known/agent-skills/index.json").status_code == 404
        assert add("after").returncode != 0
        assert os.listdir(tmp_path / "after") == []


@pytest.fixture
def client(server):
    http = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=TOKEN, http_client=http) as client:
        yield client


def asking(text):
    return {"model": "north", "messages": [{"role": "user", "content": text}]}


def test_the_openai_sdk_gets_plain_and_streamed_answers_with_skills(client):
    create = client.chat.completions.create
    assert [model.id for model in client.models.list()] == [client.models.retrieve("north").id]
    assert create(**asking("hello there")).choices[0].message.content == "hello there"
    pieces = [chunk.choices[0].delta.content for chunk in create(**asking("hello there"), stream=True)]
    assert (pieces[0], "".join(pieces[1:-1]), pieces[-1]) == ("", "hello there", None)
    assert create(**asking("read_skill")).choices[0].message.content.startswith("Use BANANA.")
    assert "BANANA" not in create(**asking("system")).choices[0].message.content
    assert "BANANA" in create(**asking("system"), extra_body={"skill": "brand"}).choices[0].message.content
    for stream in [False, True]:
        with pytest.raises(openai.NotFoundError) as refusal:
            create(**asking("hello"), extra_body={"skill": "none"}, stream=stream)
        assert refusal.value.code == "SKILL_NOT_FOUND"


@pytest.mark.parametrize("streams", [False, True])
def test_the_openai_sdk_runs_its_own_tool(client, streams):
    def answer():
        if not streams:
            return client.chat.completions.create(**request).choices[0]
        with client.chat.completions.stream(**request) as stream:
            return stream.get_final_completion().choices[0]

    request = asking("weather") | {"tools": [{"type": "function", "function": {"name": "weather"}}]}
    choice = answer()
    [made] = choice.message.tool_calls
    assert (choice.finish_reason, made.function.name) == ("tool_calls", "weather")
    assert json.loads(made.function.arguments) == {"name": "brand"}
    request["messages"] += [
        choice.message,
        {"role": "tool", "tool_call_id": made.id, "content": "Sunny today"},
    ]
    assert answer().message.content == "Sunny today"
