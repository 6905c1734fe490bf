"""Every hook, setting and command is in the manual, and the README leads to every page."""

import re

from typer.main import get_command

from isaes.cli.main import app
from isaes.runtime.settings import Settings
from isaes.sdk import conformance
from isaes.sdk.hooks import Hooks
from tests.conftest import ROOT

PAGES = {path.name: path.read_text() for path in (ROOT / "docs").glob("*.md")}


def missing(names, text):
    return [name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text)]


def test_every_hook_and_conformance_check_is_in_the_plugin_guide():
    hooks = [name for name in vars(Hooks) if name.startswith("isaes_")]
    assert missing([*hooks, *conformance.__all__], PAGES["plugins.md"]) == []


def test_every_setting_is_listed():
    names = [field.validation_alias or f"PF_ISAES_{name.upper()}" for name, field in Settings.model_fields.items()]
    assert missing(names, PAGES["settings.md"]) == []


def test_every_command_is_listed_and_every_subcommand_and_option_is_explained():
    commands = get_command(app).commands
    assert missing([f"isaes {name}" for name in commands], PAGES["commands.md"]) == []
    manual = "\n".join(PAGES.values())
    for name, command in commands.items():
        parts = getattr(command, "commands", {})
        options = [flag for each in (command, *parts.values()) for option in each.params for flag in option.opts]
        pages = "\n".join(page for page in PAGES.values() if f"isaes {name}" in page)
        assert missing([name, *parts], pages) == [], name
        assert missing([flag for flag in options if flag.startswith("--")], manual) == [], name


def test_the_readme_leads_to_every_page():
    assert missing([f"docs/{name}" for name in PAGES], (ROOT / "README.md").read_text()) == []
