"""OpenFOAM's dictionary syntax. Macros and includes are followed; code in #calc or #codeStream is never run."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeAlias

Dictionary: TypeAlias = dict[str, "str | Dictionary"]

_TOKEN = re.compile(
    r'//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|#\{.*?#\}|\$\{[^}]*\}|[{};]|(?:[^\s{};"/]|/(?![/*]))+)', re.S
)
_MAX_INCLUDES = 50
_MAX_VALUE_LENGTH = 1000
"""Macros that repeat macros would otherwise grow without limit."""


def parse(text: str, include: Callable[[str], str] = lambda _: "") -> Dictionary:
    """Entries by keyword, each value as text. `include` gives the text of a file that is named in an #include."""
    tokens = deque(filter(None, _TOKEN.findall(text)))
    scopes: list[Dictionary] = [{}]
    entry: list[str] = []
    includes = 0
    while tokens:
        token = tokens.popleft()
        if not entry and token.startswith("#") and tokens:
            argument = tokens.popleft()
            if token in ("#include", "#sinclude", "#includeIfPresent") and includes < _MAX_INCLUDES:
                includes += 1
                tokens.extendleft(filter(None, reversed(_TOKEN.findall(include(argument.strip('"'))))))
            while (
                token == "#includeFunc"
                and tokens
                and (tokens[0][0] == "(" or argument.count("(") > argument.count(")"))
            ):
                argument += tokens.popleft()
        elif token == "{":
            keyword = "".join(entry[-1:]).lstrip("(").strip('"')
            scopes[-1][keyword] = inner = dict(section(scopes[-1], keyword))
            scopes.append(inner)
            entry = []
        elif token in (";", "}"):
            _store(entry, scopes)
            entry = []
            if token != ";" and len(scopes) > 1:
                scopes.pop()
        else:
            entry.append(token)
    return scopes[0]


def _store(entry: list[str], scopes: list[Dictionary]) -> None:
    expanded = [_expand(word, scopes) for word in entry]
    if len(entry) == 1 and isinstance(expanded[0], dict):
        scopes[-1].update(expanded[0])
    elif len(entry) > 1:
        words = " ".join(each for each in expanded[1:] if isinstance(each, str))
        scopes[-1][entry[0].strip('"')] = words[:_MAX_VALUE_LENGTH]


def _expand(word: str, scopes: list[Dictionary]) -> str | Dictionary:
    if not word.startswith("$"):
        return word
    name = word[1:].strip("{}")
    *parents, keyword = re.split(r"[./]", name.lstrip(":!./"))
    for scope in scopes[:1] if name.startswith((":", "!", "/")) else reversed(scopes):
        if keyword in (found := section(scope, *parents)):
            return found[keyword]
    return word


def section(dictionary: Dictionary, *path: str) -> Dictionary:
    for keyword in path:
        inner = dictionary.get(keyword)
        dictionary = inner if isinstance(inner, dict) else {}
    return dictionary


def number(dictionary: Dictionary, keyword: str) -> float | None:
    """Also of a value that follows its name and dimensions, as in `nu [0 2 -1 0 0 0 0] 0.01`."""
    value = dictionary.get(keyword)
    match = re.fullmatch(r"(?:\w+ )?(?:\[.*\] ?)?([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?: ?\[.*\])?", str(value))
    try:
        return float(match[1]) if match else None
    except ValueError:
        return None


def matching_key(keys: Iterable[str], name: str) -> str | None:
    """As in OpenFOAM, the exact keyword wins, and otherwise the last pattern that matches."""
    keys = list(keys)
    if name in keys:
        return name
    for key in reversed(keys):
        try:
            if re.fullmatch(key, name):
                return key
        except re.error:
            continue
    return None
