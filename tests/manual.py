"""The manual's code blocks, so that what users copy is what is tested."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
