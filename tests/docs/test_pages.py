"""The README and docs/: links lead somewhere, and examples of configuration load."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from agentls.config.loader import ConfigLoader
from agentls.config.locations import locate
from agentls.config.profile import Profile
from agentls.daemon.wiring import Wiring
from tests.support.project import write
from tests.support.user import clean_env

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
EXAMPLES = [
    pytest.param(text, id=f"{page.name}-{number}")
    for page in PAGES
    for number, (language, text) in enumerate(BLOCK.findall(page.read_text()))
    if language == "yaml" and not text.startswith("# job.yaml")  # tests/fleet checks jobs.
]


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    slugs = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return slugs.union(re.findall(r'<a id="(\w+)"', prose(page)))


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = set(re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


@pytest.fixture(scope="module")
def tool_names(tmp_path_factory):
    return Wiring(locate(clean_env(tmp_path_factory.mktemp("home"))), status=None).tool_names


@pytest.mark.parametrize("text", EXAMPLES)
def test_an_example_loads_and_meets_its_schema(text, tool_names, tmp_path):
    locations, ws, keys = locate(clean_env(tmp_path)), tmp_path / "ws", yaml.safe_load(text).keys()
    if named := re.match(r"# (\.agentls/\S+)", text):
        path = ws / named[1]
    elif keys <= Profile.model_fields.keys():
        path = ws / ".agentls/agents/example.yaml"
        text += "" if keys & {"policy", "extends"} else "extends: code\n"
    else:
        path = locations.config / "config.yaml"
    write(path.parent, path.name, text)
    assert ConfigLoader(locations, tool_names).load(ws).problems == []
    kind = "config" if path.name == "config.yaml" else "profile"
    schema = json.loads((ROOT / f"protocol/{kind}.schema.json").read_text())
    jsonschema.Draft7Validator(schema).validate(yaml.safe_load(text))
