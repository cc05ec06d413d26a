"""The docs list what the source can say, and state its limits."""

import ast
import re
from pathlib import Path

from ambiscope.base import limits

ROOT = Path(__file__).parents[2]
CODE_ARGUMENT = {"InputError": 0, "warn": 0, "unchecked": 0, "Refusal": 1, "Finding": 0}


def codes_in(source):
    for node in ast.walk(ast.parse(source)):
        if (
            isinstance(node, ast.Call)
            and (name := ast.unparse(node.func).split(".")[-1]) in CODE_ARGUMENT
        ):
            given = [keyword.value for keyword in node.keywords if keyword.arg == "code"]
            for value in given or node.args[CODE_ARGUMENT[name] :][:1]:
                choices = [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]
                yield from (choice.value for choice in choices if isinstance(choice, ast.Constant))


def test_every_code_is_listed_with_a_remedy():
    sources = [path for folder in ("backend", "worker") for path in (ROOT / folder).rglob("*.py")]
    raised = {code for path in sources for code in codes_in(path.read_text("utf-8"))}
    rows = re.findall(
        r"^\| (`.+`) \| \S.* \| \S.* \|$", (ROOT / "docs/messages.md").read_text("utf-8"), re.M
    )
    listed = {code for row in rows for code in re.findall(r"`(\w+)`", row)}
    assert {"wrong_build", "high_ambient", "over_quota", "strand_flips"} <= raised
    assert raised - listed == set(), "add these to docs/messages.md"
    assert listed - raised == {"file_unreadable"}, "the source no longer has these"


def test_every_limit_is_stated():
    page = (ROOT / "docs/inputs.md").read_text("utf-8").partition("## Limits")[2]
    for name, value in vars(limits).items():
        if name.isupper() and name != "MB":
            in_megabytes = name.endswith("_BYTES") and value >= limits.MB
            spelled = f"{value // limits.MB:,} MB" if in_megabytes else f"{value:,}"
            assert re.search(rf"(?<![\d,]){spelled}(?!,?\d)", page), name
