"""Class labels, from reference columns of text or numbers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from nird.data.pairing import reference_texts
from nird.data.spectra import Indices, References, Spectra, ids_where
from nird.errors import listed
from nird.tables.labels import label_key


def classes_in(texts: Sequence[str]) -> tuple[str, ...]:
    """Each class in its commonest spelling."""
    spellings: dict[str, str] = {}
    for text, _ in Counter(texts).most_common():
        spellings.setdefault(label_key(text), text)
    return tuple(text for key, text in sorted(spellings.items()) if key)


def class_numbers(texts: Sequence[str], classes: Sequence[str]) -> Indices:
    """Each text's place among the classes, or -1."""
    places = {label_key(name): place for place, name in enumerate(classes)}
    return np.array([places.get(label_key(text), -1) for text in texts], dtype=np.intp)


def labels_of(spectra: Spectra, references: References, column: str) -> tuple[list[str], list[str]]:
    """Each spectrum's label as written, and notes for the user."""
    texts = reference_texts(spectra, references, column)
    unlabelled = ids_where(spectra.ids, np.array([not label_key(text) for text in texts]))
    if not unlabelled:
        return texts, []
    return texts, [f"{len(unlabelled)} spectra have no {column}: {listed(unlabelled, 20)}"]
