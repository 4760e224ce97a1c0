"""Paths, limits and small helpers."""

import io
import json
import os
import socket
import subprocess
import time
import zipfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("KNOWHOW_BINARY") or ROOT / "target/release/knowhow")
TOKEN = "end-to-end-token"
# Only ends a test that hangs.
PATIENCE = 60
HUB_PREFIXES = ("HF_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
NPM_PACKAGES = {"node": "22.24.0", "skills": "1.7.4", "@modelcontextprotocol/server-filesystem": "2026.8.31"}


def until(check: Callable[[], Any], seconds: float = PATIENCE) -> Any:
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "it didn't happen in time"
        time.sleep(0.02)
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def zipped(files: Mapping[str, str | bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def hub_variables() -> dict[str, str]:
    """What a download of the embedding model may need of this environment."""
    return {name: value for name, value in os.environ.items() if name.upper().startswith(HUB_PREFIXES)}


@cache
def node_modules() -> Path:
    """Pinned copies of what the docs run with `npx`, and the Node that they need."""
    prefix = ROOT / "target/e2e-npm"
    prefix.mkdir(parents=True, exist_ok=True)
    package = {"dependencies": NPM_PACKAGES, "allowScripts": {"node": True}}
    (prefix / "package.json").write_text(json.dumps(package))
    subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=prefix, check=True)
    return prefix / "node_modules"
