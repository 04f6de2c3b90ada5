"""Cells as class labels."""

from nird.tables.numbers import is_missing


def label_key(text: str) -> str:
    """The same for spellings of one label, such as Corn and corn, or 1 and 1.0. Empty if there is none."""
    if text in ("+", "-"):
        return text
    if not any(map(str.isalnum, text)) or (is_missing(text) and text.casefold() != "none"):
        return ""
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return " ".join(text.casefold().split())
