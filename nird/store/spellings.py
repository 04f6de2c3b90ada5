"""Finding a sample ID in another letter case, or with other leading zeros."""

import json
from collections.abc import Iterable

from nird.store.schema import LOOSE_ID

# A condition on a table with `sample_id`. Its parameter comes from `loose_ids`.
SPELLED_LIKE = f"{LOOSE_ID} IN (SELECT value FROM json_each(?))"
_ASCII_LOWER = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


def loose_ids(sample_ids: Iterable[str]) -> str:
    """The parameter of `SPELLED_LIKE`."""
    spellings = []
    for sample_id in sample_ids:
        spellings.append(sample_id)
        # SQLite lowers only ASCII, so other letters are looked up in their usual spellings.
        if not sample_id.isascii():
            spellings += [sample_id.lower(), sample_id.upper(), sample_id.title()]
    return json.dumps(list({spelling.translate(_ASCII_LOWER).lstrip("0") for spelling in spellings}))
