"""pydantic's errors in words that users can act on."""

from collections.abc import Mapping
from typing import Any

_PATTERN_REMEDIES: dict[str, str] = {}
_REMEDIES = {
    "missing": "Give it a value.",
    "extra_forbidden": "Check its spelling, or leave it out.",
    "json_invalid": "Write it as JSON.",
    "greater_than": "Give a number above {gt}.",
    "greater_than_equal": "Give {ge} or more.",
    "less_than": "Give a number below {lt}.",
    "less_than_equal": "Give {le} or less.",
    "finite_number": "Give a number.",
    "too_short": "Give at least {min_length}.",
    "too_long": "Give at most {max_length}.",
    "bytes_too_long": "Send at most {max_length} bytes.",
    "string_too_short": "Fill it in.",
    "string_too_long": "Use at most {max_length} characters.",
    "literal_error": "Choose {expected}.",
    "enum": "Choose {expected}.",
}
# All other errors are about the kind of value, which is the first word of their type.
_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "plain text",
    "path": "a path",
    **dict.fromkeys(("list", "tuple", "set"), "a list"),
    **dict.fromkeys(("dict", "model"), "names with their values, as in a JSON object"),
    **dict.fromkeys(("base64", "bytes"), "its bytes in base64"),
}


def pattern(regex: str, remedy: str) -> str:
    """`regex` for a field's `pattern`, with what to tell a user whose text does not match it."""
    _PATTERN_REMEDIES[regex] = remedy
    return regex


def _spelled(value: Any) -> Any:
    is_whole = isinstance(value, int | float) and value == int(value)
    return f"{int(value):,}" if is_whole else value


def remedy_for(error: Mapping[str, Any]) -> str:
    """What to do about one of a ValidationError's `errors()`."""
    kind, context = error["type"], error.get("ctx", {})
    if kind == "string_pattern_mismatch":
        return _PATTERN_REMEDIES.get(context["pattern"], "Check how it is written.")
    if kind == "value_error":  # raised by a validator of ours, in our own words
        return f"{str(context['error']).rstrip('.')}."
    if kind in _REMEDIES:
        return _REMEDIES[kind].format_map({name: _spelled(v) for name, v in context.items()})
    return f"Give {_KINDS.get(kind.partition('_')[0], 'another value')}."


def cause_of(error: Mapping[str, Any], name: str | None) -> str:
    """What is wrong with a field, or with the whole. It omits the value, which may be secret."""
    match error["type"]:
        case "missing":
            return f"There is no value for {name or 'the request'}."
        case "extra_forbidden":
            return f"There is no setting or field called {name}."
        case "too_long":
            return f"The list of {name or 'entries'} is too long."
    return f"The value of {name} cannot be used." if name else "What was given cannot be used."
