"""The labels in a file: no class has two spellings unnoticed."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastmcs._backends.files.cell_types import MISSING
from fastmcs._backends.files.reader import Reader
from fastmcs._utils.messages import option

SIMILAR_LABELS = ("refuse", "merge", "keep")
#: These mark a missing number, but are common names of classes.
_ALSO_LABELS = ("none", "-", "--")


def other_spellings(texts: Iterable[str]) -> dict[str, str]:
    """The texts that differ from an earlier one only by case, spaces or a final period."""
    spellings = defaultdict(list)
    for text in texts:
        plainest = "".join(unicodedata.normalize("NFKC", text).casefold().split())
        spellings[plainest.removesuffix(".")].append(text)
    return {other: usual for usual, *others in spellings.values() for other in others}


def _check_not_spelled_missing(target: str, labels: Collection[Any]) -> None:
    """Refuse a label such as NA, which would otherwise be grown as a rare class."""
    for label in labels:
        text = label.strip().lower() if isinstance(label, str) else None
        if text in ("", *MISSING) and text not in _ALSO_LABELS:
            raise ValueError(
                f"The target {target!r} holds {label!r}, which looks like a missing label. Remove "
                f"those rows, or if it is a class pass {option('similar_labels', 'keep')}."
            )


def merged_spellings(
    reader: Reader, target: str, counts: Mapping[Any, int], similar: str
) -> dict[str, str]:
    """For each label that is only another spelling of a class, the commonest spelling."""
    if similar == "keep":
        return {}
    if reader.spells_missing:
        _check_not_spelled_missing(target, counts)
    texts = sorted(label for label in counts if isinstance(label, str))
    merged = other_spellings(sorted(texts, key=counts.__getitem__, reverse=True))
    if merged and similar == "refuse":
        other, usual = next(iter(merged.items()))
        raise ValueError(
            f"The target {target!r} holds both {usual!r} and {other!r}. If they are one class, "
            f"pass {option('similar_labels', 'merge')}; if two, {option('similar_labels', 'keep')}."
        )
    return merged


def respelled(labels: pa.ChunkedArray, merged: Mapping[str, str]) -> pa.ChunkedArray:
    """`labels`, each in the usual spelling of its class."""
    if not merged:
        return labels
    text = labels.cast(pa.large_string())
    others, usual = (pa.array(list(side), text.type) for side in (merged, merged.values()))
    return pc.coalesce(usual.take(pc.index_in(text, others)), text).cast(labels.type)


def totals_by_label(strategy: Any, labels: Collection[Any]) -> Any:
    """A command line or a JSON report can only name a class by its text."""
    if not isinstance(strategy, Mapping):
        return strategy
    by_text = {str(label): label for label in labels}
    by_text |= {str(label).lower(): label for label in labels if isinstance(label, bool)}
    by_text |= {f"{label:.0f}": label for label in labels if isinstance(label, float)}
    return {by_text.get(key, key): total for key, total in strategy.items()}
