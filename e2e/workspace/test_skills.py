"""The document skills in the real sandbox, and what is said of a skill's needs before it is used."""

import io
import json
import subprocess

import docx2txt

from rig.basics import BINARY
from rig.worker import read, sandbox_variables, work

NEEDY = """\
---
name: needy
description: Needs much.
metadata:
  requires: {bins: [sh, host-only], env: [MY_KEY], domains: [api.example.com]}
---
Run `pip install PyYAML not-installed`, and then scripts/run.py.
"""


def test_our_skills_turn_a_workbook_into_a_word_document(server):
    make = "import openpyxl; b = openpyxl.Workbook(); b.active.append(['North', 12]); b.save('in.xlsx')"
    done = work(
        server,
        server.begin(),
        read("xlsx"),
        read("docx"),
        f'python -c "{make}" && python /skills/xlsx/scripts/read_sheet.py in.xlsx > report.md',
        "python /skills/docx/scripts/make_docx.py report.md outputs/report.docx",
    )
    assert "1|North|12" in docx2txt.process(io.BytesIO(done.files["report.docx"])), done.results
    for name in ["docx", "pdf", "pptx", "xlsx"]:
        notes = server.api(f"GET /spaces/home/skills/app:{name}/needs")["items"]
        assert [note["code"] for note in notes] == ["has-scripts", "need-met"]


def test_a_skills_needs_follow_what_the_space_allows(server):
    frontmatter, instructions = NEEDY.split("much.\n")[1].split("---\n")
    new = {"name": "needy", "description": "d", "instructions": instructions, "frontmatter": frontmatter}
    id = server.api("POST /spaces/home/skills", new)["skill"]

    def lacking():
        notes = server.api(f"GET /spaces/home/skills/{id}/needs")["items"]
        return [note["code"] for note in notes if note["code"] != "need-met"]

    assert lacking() == ["lacks-program", "lacks-package", "lacks-domain", "lacks-key"]
    server.api("POST /spaces/home/domains", {"domain": "*.example.com"})
    server.api(f"POST /spaces/home/skills/{id}/secrets", {"name": "MY_KEY", "value": "12345678"})
    assert lacking() == ["lacks-program", "lacks-package"]
    assert b"the program host-only, which the sandbox lacks" in server.request(f"GET /skill/{id}")[1]


def test_check_and_the_import_preview_look_from_inside(tmp_path):
    (tmp_path / "needy/scripts").mkdir(parents=True)
    (tmp_path / "needy/SKILL.md").write_text(NEEDY)
    (tmp_path / "needy/scripts/run.py").touch()
    (tmp_path / "host-only").touch(0o755)

    def knowhow(*arguments, **env):
        env = sandbox_variables() | {"HOME": str(tmp_path), "PATH": f"{tmp_path}:/usr/bin:/bin"} | env
        return subprocess.check_output([BINARY, "skill", *arguments], cwd=tmp_path, env=env, text=True)

    notes = [note["message"] for note in json.loads(knowhow("check", "needy", "--json"))[0]["problems"]]
    assert [note.removeprefix("It asks for ").split(" and ")[0] for note in notes[:5]] == [
        "It has 1 script, which agents run only in the sandbox.",
        "the program sh, which the sandbox has.",
        "the Python package pyyaml, which the sandbox has.",
        "the program host-only, which the sandbox lacks",
        "the Python package not-installed, which the sandbox lacks",
    ]
    assert "but there is no sandbox" in knowhow("check", "needy", KNOWHOW_SANDBOX="off")
    assert not (tmp_path / ".local").exists()
    preview = knowhow("add", "needy", "--dry-run")
    assert all(note in preview for note in notes)
    knowhow("disable", "pdf")
    assert "built-in, off" in knowhow("list")
