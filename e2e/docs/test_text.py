"""What can be checked without following a page: syntax, commands in the prose, and links."""

import functools
import json
import re
import subprocess
import tomllib

from rig.basics import BINARY

from .pages import PAGES, blocks, prose


def test_every_block_parses():
    def shell(text):
        subprocess.run(["bash", "-n"], input=text, text=True, check=True)

    parsers = {"sh": shell, "json": json.loads, "toml": tomllib.loads}
    found = [block for page in PAGES for block in blocks(page) if block.language in parsers]
    assert found
    for block in found:
        print(f"At {block}")
        parsers[block.language](block.text)


@functools.cache
def help_of(*command):
    return subprocess.run([BINARY, *command, "--help"], capture_output=True, text=True, check=True).stdout


def test_commands_in_the_prose_exist_with_their_flags():
    command = r"`(?:knowhow |(?=(?:skill|space|user) [a-z]))([^`]+)`"
    found = [(page, line) for page in PAGES for line in re.findall(command, prose(page))]
    assert found
    for page, line in found:
        names = re.match(r"(?:[a-z][a-z-]*\s*)*", line)[0].split()
        for flag in re.findall(r"(?<!\S)--[\w-]+", line) + ["--help"]:
            assert re.search(rf"{flag}\s", help_of(*names)), (page, line)


def test_links_lead_to_a_file_and_a_heading():
    found = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose(page))
    ]
    assert found
    for page, file, anchor in found:
        target = PAGES[page].parent / (file or page)
        assert target.exists(), (page, file)
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text().lower())
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors, (page, file)
