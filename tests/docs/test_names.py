"""Whatever a page names must exist: commands, options, settings, files and headings."""

import json
import re
import tomllib
from functools import reduce

import pytest
from typer.main import get_command

from clickloop import settings
from clickloop.cli.main import app
from docs.manual import PAGES, ROOT, code, headings, prose, read

OPTIONS = {
    name: {"--help", *(option for one in command.params for option in (*one.opts, *one.secondary_opts))}
    for name, command in get_command(app).commands.items()
}
# The fields of a mapping are described with `signals.mappings`.
KEYS = {".".join(key.split(".")[:2]) for key in settings.keys()}  # noqa: SIM118
SECTIONS = {key.split(".")[0] for key in KEYS if "." in key}
FILE_ENDINGS = {"csv", "db", "json", "jsonl", "md", "parquet", "py", "schema", "sql"}
each_page = pytest.mark.parametrize("page", PAGES)


def options(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


def default(key):
    """As TOML would write it, or None where there is nothing to write."""
    value = reduce(getattr, key.split("."), settings.Settings())
    return None if value in (None, ()) or isinstance(value, dict) else json.loads(json.dumps(value))


@each_page
def test_each_command_and_option_exists(page):
    spans, targets = code(page), re.findall(r"^([.a-z]+):", read("Makefile"), re.MULTILINE)
    for span in spans:
        if named := re.search(r"(?:^|/|scheduler )clickloop ([a-z]\S*)(.*)", span):
            assert named[1] in OPTIONS, span
            assert options(named[2]) <= OPTIONS[named[1]], span
        elif (first := span.split()[0]) in OPTIONS:
            assert options(span) <= OPTIONS[first], span
        elif first.startswith("--"):
            # An option on its own is clickloop's, or one that the page gives to another program.
            others = options(" ".join(other for other in spans if not other.startswith("--")))
            assert options(span) <= others.union(*OPTIONS.values()), span
        elif first == "make":
            assert span.split()[1] in targets, span


@pytest.mark.parametrize("page", [*PAGES, "include/clickloop.toml"])
def test_each_setting_exists(page):
    dotted = re.findall(r"(?<![\w./])(\w+)\.(\w+)", " ".join(code(page)) if page in PAGES else "")
    named = {f"{section}.{key}" for section, key in dotted if section in SECTIONS and key not in FILE_ENDINGS}
    named |= {".".join(found).lower() for found in re.findall(r"CLICKLOOP_([A-Z]+)__(\w+)", read(page))}
    assert named - KEYS - {"section.key"} == set()


def test_the_settings_page_gives_every_key_its_default():
    rows = re.findall(r"^\| (`.*?`) \| (?:`(.*?)` )?\|", read("docs/settings.md"), re.MULTILINE)
    given = {key: json.loads(value or "null") for keys, value in rows for key in re.findall("`(.*?)`", keys)}
    assert given == {key: default(key) for key in KEYS}


def test_the_commented_settings_are_valid_and_show_every_default():
    uncommented = re.sub(r"^# (?=\w+ = |\[\[)", "", read("include/clickloop.toml"), flags=re.MULTILINE)
    shown, defaults = tomllib.loads(uncommented), {key: default(key) for key in KEYS}
    settings.Settings.model_validate(shown)
    defaults = {key: value for key, value in defaults.items() if value is not None}
    assert {key: reduce(dict.get, key.split("."), shown) for key in defaults} == defaults


def anchor(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", re.sub(r"\]\(.*?\)", "", heading).lower()).replace(" ", "-")


@each_page
def test_each_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose(page)):
        name, _, fragment = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (fragment and fragment not in map(anchor, headings(read(target)))):
            broken.append(link)
    assert broken == []


@each_page
def test_each_path_in_the_repository_exists(page):
    folders = "benchmarks|dags|docs|examples|include|sql|tests"
    paths = re.findall(rf"(?<![\w/.])(?:{folders})/[\w./-]*", " ".join(code(page)))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page.startswith("docs/") and f"({page})" not in read("README.md")] == []
