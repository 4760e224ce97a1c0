"""Search with the real embedding model, which is fetched from its hub."""

import json
import subprocess

import pytest

from rig.basics import BINARY, hub_variables

SKILLS = {
    "invoices": "Sends an invoice to a customer, and chases late payments.",
    "incident-review": "Writes the postmortem after a production outage.",
    "trip-planner": "Books flights and hotels, and builds an itinerary.",
    "recipes": "Suggests what to cook from the ingredients at hand.",
    "hiring": "Screens job applicants and prepares interview questions.",
    "zhou-bao": "根据本周的工作记录撰写周报。",
    "he-tong": "审查合同条款并指出法律风险。",
}
# None of these shares a word with its skill.
PARAPHRASES = {
    "Our client still owes us money for last month's bill": "invoices",
    "The site went down last night, document the root cause of the downtime": "incident-review",
    "I'm going on vacation to Lisbon, find me airline tickets and accommodation": "trip-planner",
    "I have eggs, rice and spinach. Make me a dinner dish": "recipes",
    "Help me recruit a candidate for the open position": "hiring",
}
NEEDING_NONE = ["Thanks!", "What is the square root of 81?", "今天天气怎么样"]


@pytest.fixture(scope="module")
def knowhow(tmp_path_factory):
    home = tmp_path_factory.mktemp("search")
    for name, description in SKILLS.items():
        (home / "skills" / name).mkdir(parents=True)
        (home / "skills" / name / "SKILL.md").write_text(f"---\ndescription: {description}\n---\nDo it.")

    def run(*arguments, lines, **variables):
        done = subprocess.run(
            [BINARY, "skill", *arguments, "--skills", "skills", "--json"],
            input="\n".join(json.dumps(line) for line in lines),
            env={**hub_variables(), "HOME": str(home), **variables},
            cwd=home,
            capture_output=True,
            text=True,
            check=False,
        )
        assert not done.stderr
        return done

    return run


def test_meaning_finds_what_keywords_cannot(knowhow):
    cases = [{"query": query, "skills": [skill]} for query, skill in PARAPHRASES.items()]
    cases += [{"query": query, "skills": []} for query in NEEDING_NONE]
    full = knowhow("eval", "-", lines=cases)
    assert (full.returncode, json.loads(full.stdout)["hit_at_1"]) == (0, 1)
    keywords = knowhow("eval", "-", lines=cases, KNOWHOW_EMBEDDING_MODEL="off")
    assert (keywords.returncode, json.loads(keywords.stdout)["hit_at_5"]) == (1, 0)


def test_the_english_model_leaves_chinese_to_keywords(knowhow):
    queries = ["请帮我写一份这周的周报", "看看这份合同有什么风险", "Book a hotel and a flight to Oslo"]
    done = knowhow("search", "--queries", "-", lines=[{"query": query} for query in queries])
    suggested = [json.loads(line)["suggested"] for line in done.stdout.splitlines()]
    assert suggested == [["zhou-bao"], ["he-tong"], ["trip-planner"]]
