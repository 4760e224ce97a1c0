"""The blocks that can't be run as they stand. `test_pages.py` still checks what it can of them."""

import re

from .pages import Block

# A pattern for the page, words of the block, and the reason.
NOT_RUN = [
    ("README.md", "cargo run", "`.ci/run` builds and tests. Here the built binary stands in."),
    ("README.md", "ANTHROPIC_API_KEY", "A turn needs the vendor's key."),
    ("benchmarks.md", "knowhow-bench", "It builds the peer with cargo, and measures for minutes."),
    ("connect.md", "claude mcp add", "Claude Code's command."),
    ("connect.md", "codex mcp add", "Codex's command."),
    ("connect.md", '{"mcpServers"', "Cursor's configuration."),
    ("connect.md", '{"mcp"', "opencode's configuration."),
    ("embedding.md|tools.md", "```rust", "`cargo test` has them as doctests."),
]


def excuses(block: Block) -> list[tuple[str, str, str]]:
    return [entry for entry in NOT_RUN if re.fullmatch(entry[0], block.page) and block.has(entry[1])]
