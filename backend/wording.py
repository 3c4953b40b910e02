"""What is wrong with a form or a request, in the user's words and not the validator's."""

from collections.abc import Mapping
from typing import Any

_SENTENCES = {
    "missing": "must be filled in",
    "extra_forbidden": "is not known. Check its spelling",
    "greater_than": "must be more than {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be less than {lt}",
    "less_than_equal": "must be at most {le}",
    "string_too_short": "needs at least {min_length} characters",
    "string_too_long": "may have at most {max_length} characters",
    "too_short": "needs at least {min_length} entries",
    "too_long": "may have at most {max_length} entries",
    "literal_error": "must be {expected}",
    "string_pattern_mismatch": "holds characters that are not allowed",
    "json_invalid": "is not valid JSON",
}
_KINDS = {"int": "a whole number", "float": "a number", "finite": "a number", "bool": "true or false"}
_KINDS |= {"string": "text", "list": "a list", "tuple": "a list", "dict": "an object", "model": "an object"}
_PARTS_OF_A_REQUEST = ("body", "query", "path", "header")


def problem_in_words(found: Mapping[str, Any], labels: Mapping[str, str] | None = None) -> str:
    """One of pydantic's errors as a sentence. With `labels` it is for a form; without, fields keep their names."""
    names = [part for part in found["loc"] if isinstance(part, str)]
    if labels is not None and names:
        subject = f"'{labels.get(names[-1]) or names[-1].replace('_', ' ').capitalize()}'"
    else:
        names = names[1:] if names and names[0] in _PARTS_OF_A_REQUEST else names
        subject = f"'{'.'.join(names)}'" if names else ""
    kind, limits = found["type"], found.get("ctx", {})
    if limits.get("min_length") == 1:
        kind = "missing"
    if kind in _SENTENCES:
        shown = {name: f"{limit:,.15g}" if isinstance(limit, int | float) else limit for name, limit in limits.items()}
        return f"{subject or 'The request'} {_SENTENCES[kind].format(**shown)}."
    if wanted := _KINDS.get(kind.partition("_")[0]):
        return f"{subject or 'The request'} must be {wanted}."
    words = found["msg"].removeprefix("Value error, ").rstrip(".") + "."
    return f"{subject}: {words}" if subject else words
