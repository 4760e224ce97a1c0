"""Schemathesis holds the server to its own OpenAPI document."""

import json
import subprocess
import sys
from pathlib import Path

from rig.basics import ROOT, TOKEN

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def seed(server):
    """Makes real things for each path to name. Operations that destroy get their own."""
    server.api("POST /spaces", {"name": "spare"})
    for name in ["kept", "doomed"]:
        server.api("POST /users", {"name": name})

    def skill(name):
        return server.add_skill(name, files=[{"path": "a.md", "text": "A"}])

    talked_in = server.begin()
    turn = server.api(f"POST /conversations/{talked_in}/turns", {"message": "hello"})["turn_id"]
    edited, read = skill("edited"), skill("read")
    special = {
        "skill.update": {"id": edited},
        "skill.restore": {"id": edited},
        "skill.delete": {"id": skill("deleted")},
        "skill.purge": {"id": skill("purged")},
        "space.update": {"space": "spare"},
        "user.delete": {"user": "doomed"},
        "token.revoke": {"id": server.api("POST /tokens", {})["id"]},
        "conversation.delete": {"id": server.begin()},
    }
    document = json.loads((ROOT / "docs/schemas/openapi.json").read_text())
    for path, methods in document["paths"].items():
        for operation in methods.values():
            name = operation["operationId"]
            usual = {"space": "home", "user": "kept", "path": "a.md", "turn": turn}
            usual["id"] = read if path.startswith("/api/skills") else talked_in
            values = {
                key: value for key, value in (usual | special.get(name, {})).items() if f"{{{key}}}" in path
            }
            pairs = ", ".join(f'"path.{key}" = "{value}"' for key, value in values.items())
            yield f'[[operations]]\ninclude-operation-id = "{name}"\nparameters = {{ {pairs} }}\n'


def schemathesis(server, config):
    (server.home / "schemathesis.toml").write_text(config)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", ",".join(CHECKS)]
    command += ["--phases", "examples,coverage,fuzzing", "--max-examples", "30", "--seed", "1"]
    run = subprocess.run(command, cwd=server.home, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_with_made_up_ids(server):
    schemathesis(server, "")


def test_with_real_ids(server):
    schemathesis(server, "\n".join(seed(server)))
