"""Per-row files: each row's placements, which stand in for the predictions they were found in."""

import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trajeval.core.arrays import Ragged
from trajeval.core.errors import InputError, refuse
from trajeval.core.ids import Labels
from trajeval.core.ranked import Own
from trajeval.core.truth import Truth
from trajeval.io.source import Source
from trajeval.io.table import PROTOCOL_KEY, Frame
from trajeval.io.values import as_ids, as_lists, each, number_lists
from trajeval.options import Options, flag
from trajeval.rankers.baseline import Record
from trajeval.rankers.stored import StoredPlacements
from trajeval.reading.base_layout import Layout
from trajeval.reading.rows import Rows

FORMAT = 1
IDS, GRADES, ABOVE, TIED = "true_ids", "true_grades", "above", "tied"
EXCLUSION = {Own.EXCLUSION: "exclusion", Own.EXCLUDED: "excluded"}
# Options that decided the placements, and so cannot change when the file is scored.
FIXED = ("nan", "label_base", "ignore_label", "unknown", "empty_truth", "missing", "steps")
_STORED = ("locations", "sampled", *FIXED)
# Parts must agree on PROTOCOL_KEY, and earlier ones say nothing of this.
_RANKED_ALL_KEY = PROTOCOL_KEY + b".ranked_all"
_MOST_CANDIDATES = 2**27

Protocol = dict[str, object]


@dataclass(frozen=True)
class Stored(Layout):
    graded: bool
    protocol: Protocol
    baseline: Record | None = None  # if the placements are one's, and so exact only so far
    largest_k: int = 0  # that they are scored at
    ranked_all: bool = False  # every location had a score
    has_exclusion: bool = False

    has_ids: ClassVar[bool] = False
    is_stored: ClassVar[bool] = True

    @property
    def columns(self) -> tuple[str, ...]:
        return (IDS, ABOVE, TIED, *([GRADES] if self.graded else []), *self._exclusion.values())

    @property
    def _exclusion(self) -> dict[Own, str]:
        return EXCLUSION if self.has_exclusion else {}

    def describe(self) -> str:
        return f"per-row placements of an {self.baseline.title}" if self.baseline else "per-row placements"

    def read(self, frame: Frame, rows: Rows) -> None:
        ids, above, tied = (each(as_ids, as_lists(frame.columns[name]).items) for name in (IDS, ABOVE, TIED))
        grades: Ragged | None = number_lists(frame.columns[GRADES]) if self.graded else None
        for lists in (above, tied, grades or ids):
            refuse(
                lists.lengths != ids.lengths, "its placements do not match its true ids; the file is damaged."
            )
        impossible = (tied.values < 0) | (np.maximum(above.values, tied.values) > _MOST_CANDIDATES)
        refuse(ids.count(impossible) > 0, "its placements are impossible; the file is damaged.")
        truth = Truth(ids, None if grades is None else grades.values)
        rows.predictions = StoredPlacements(truth, above.values, tied.values, self.baseline, self.largest_k)
        rows.stored_exclusion = {
            own: Labels(as_ids(frame.columns[name])) for own, name in self._exclusion.items()
        }


def _fixed_if_given(protocol: Protocol) -> Protocol:
    """Settings that a file only holds if it was ranked with them."""
    given = {
        "min_grade": protocol.get("min_grade"),
        "ties": "trec" if protocol.get("ties") == "trec" else None,
    }
    return {name: value for name, value in given.items() if value is not None}


def metadata(layout: Stored) -> dict[bytes, bytes]:
    protocol = layout.protocol
    stored = {
        "format": FORMAT,
        "graded": layout.graded,
        "protocol": {name: protocol[name] for name in _STORED} | _fixed_if_given(protocol),
    }
    if layout.baseline:
        stored["baseline"] = str(layout.baseline)
    if layout.has_exclusion:
        stored["exclusion"] = True
    return {
        PROTOCOL_KEY: json.dumps(stored).encode(),
        PROTOCOL_KEY + b".values": json.dumps({"ties": protocol["ties"]}).encode(),
        _RANKED_ALL_KEY: json.dumps(layout.ranked_all).encode(),
    }


def stored_layout(source: Source, options: Options) -> Stored | None:
    """The layout of a per-row file, or None for any other."""
    if PROTOCOL_KEY not in source.first.metadata:
        if {IDS, ABOVE, TIED} <= source.fields.keys():
            raise InputError(
                f"{source.name}: only a per-row file as trajeval wrote it, in Parquet, is an input."
            )
        return None
    try:
        stored = json.loads(source.first.metadata[PROTOCOL_KEY])
        is_newer = stored["format"] > FORMAT
        if not is_newer:
            baseline = Record.parse(stored["baseline"], source.name) if "baseline" in stored else None
            layout = Stored(
                stored["graded"],
                {name: stored["protocol"][name] for name in _STORED} | _fixed_if_given(stored["protocol"]),
                baseline,
                ranked_all=_ranked_all(source, options),
                has_exclusion=stored.get("exclusion", False),
            )
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{source.name}: its per-row metadata is damaged. Write it again.") from None
    if is_newer:
        raise InputError(
            f"{source.name}: it has per-row format {stored['format']}. Upgrade trajeval to read it."
        )
    for name in layout.columns:
        source.require(name, "its format")
    return layout


def _ranked_all(source: Source, options: Options) -> bool:
    """Only `--negatives` takes a value from this, and so is worth a look at every part."""
    tables = map(source.open, source.parts) if options.negatives else [source.first]
    return all(table.metadata.get(_RANKED_ALL_KEY) == b"true" for table in tables)


def as_ranked(options: Options, layout: Stored, name: str) -> Options:
    """The options, with those that the file was ranked under."""
    options = options.inheriting({option: layout.protocol[option] for option in FIXED})
    options = options.inheriting(given := _fixed_if_given(layout.protocol))
    for option, _ in given.items() ^ _fixed_if_given(options.protocol()).items():
        raise InputError(f"{name}: it was ranked with another {flag(option)}, which cannot change now.")
    for option in FIXED:
        if options.protocol()[option] != layout.protocol[option]:
            then = f"{flag(option)} {layout.protocol[option]}"
            raise InputError(f"{name}: it was ranked with {then}, which cannot change now.")
    return options
