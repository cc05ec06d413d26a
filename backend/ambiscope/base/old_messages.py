"""Version 0.1.0 stored its messages as the command line words them. This finds their mentions."""

import re
from typing import Any

from ambiscope.base.mentions import ACTIONS, action, command, option
from ambiscope.base.settings import Inputs, Settings

_OPTIONS = {name.replace("_", "-"): name for name in Inputs.model_fields | Settings.model_fields}
_ACTIONS = {names["cli"]: name for name, names in ACTIONS.items()}
_SPELLED = re.compile(r"`[^`]+`|--([a-z][a-z0-9-]*)(?:(?<=--reads) (intra|inter|all))?")
# Only sentences that quote nothing of the user's are searched: these, and all remedies but one.
_WITHOUT_QUOTES = ("inputs_conflict", "file_unused", "no_genotypes", "no_features")
_REMEDY_QUOTES = "donor_unknown"


def _mark(found: re.Match[str]) -> str:
    if found[1]:
        return option(_OPTIONS[found[1]], found[2] or "") if found[1] in _OPTIONS else found[0]
    return action(_ACTIONS[found[0]]) if found[0] in _ACTIONS else command(found[0].strip("`"))


def with_mentions(stored: Any) -> Any:
    """A stored finding or problem. Later versions store `parts`, and are left as they are."""
    if not isinstance(stored, dict) or "parts" in stored or stored.get("code") == _REMEDY_QUOTES:
        return stored
    fields = (
        ("message", "cause", "remedy") if stored.get("code") in _WITHOUT_QUOTES else ("remedy",)
    )
    texts = {field: text for field in fields if isinstance(text := stored.get(field), str)}
    return stored | {field: _SPELLED.sub(_mark, text) for field, text in texts.items()}
