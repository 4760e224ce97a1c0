"""Import and sync with the real git."""

import os
import subprocess

from rig.basics import BINARY


def test_import_at_a_ref_and_path_and_sync(tmp_path):
    repo = tmp_path / "repo"
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}

    def write(folder, body):
        (repo / folder).mkdir(parents=True, exist_ok=True)
        (repo / folder / "SKILL.md").write_text(f"---\ndescription: d\n---\n{body}\n")

    def git(line):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *line.split()], cwd=repo, env=env, check=True)

    def skill(line, succeeds=True):
        run = subprocess.run(
            [BINARY, "skill", *line.split()], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert (run.returncode == 0) == succeeds, run.stdout + run.stderr
        return run.stdout if succeeds else run.stderr

    for folder in ["skills/a", "skills/b", "other/c"]:
        write(folder, "One.")
    for line in ["init -q -b main", "add .", "commit -qm one", "tag v1"]:
        git(line)
    url = repo.as_uri()
    skill(f"add {url} --ref main --path skills")
    assert "No skill" in skill("show c", succeeds=False)
    assert "no folder" in skill(f"add {url} --path ../..", succeeds=False)
    assert "git failed" in skill(f"add {url} --ref=--upload-pack=false", succeeds=False)

    write("skills/a", "Two.")
    write("skills/b", "Two.")
    git("commit -qam two")
    skill("edit b -i Local.")
    assert "-One.\n+Two.\n" in skill("sync --dry-run")
    assert skill("show a") == "One.\n"
    assert skill("sync").endswith("1 changed, 1 skipped.\n")
    assert [skill("show a"), skill("show b")] == ["Two.\n", "Local.\n"]
    skill("sync b --replace")
    assert skill("show b") == "Two.\n"

    skill(f"add {url}#v1:skills --only a --replace")
    assert skill("show a") == "One.\n"
