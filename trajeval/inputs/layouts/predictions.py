"""Finding the predictions: a score matrix, ranked lists, scored candidates or a long table."""

import os
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.errors import InputError, listed
from trajeval.core.ids import Index
from trajeval.core.scores import widened
from trajeval.inputs import names
from trajeval.inputs.layouts.probe import mostly_repeats, probe, struct_fields
from trajeval.inputs.layouts.wide import RANK_PREFIXES, SCORE_PREFIXES, Wide, chosen_wide, find_wide
from trajeval.inputs.limits import MAX_WIDTH
from trajeval.inputs.side import Role
from trajeval.inputs.source import Source
from trajeval.inputs.values import (
    as_ids,
    as_lists,
    as_numbers,
    each,
    id_lists,
    ids_side_by_side,
    member,
    number_lists,
    score_rows,
    side_by_side,
)
from trajeval.options import Options

_FIX = "Choose with --pred-column"


class Layout(NamedTuple):
    form: Literal["matrix", "ranking", "candidates", "placed"]
    description: str
    roles: dict[str, Role]
    width: int | None = None  # of a matrix
    vocab: Index | None = None  # the ids of its columns, or all known locations
    sequences: bool = False
    long: bool = False


class Hints(NamedTuple):
    """What the truth says about the predictions."""

    labels: Array
    text_labels: tuple[str, ...] = ()  # some labels, if they are not all integers
    taken: tuple[str, ...] = ()  # columns of the same file that hold the truth


def find_predictions(source: Source, options: Options, vocab: Index | None, hints: Hints) -> Layout:
    return _Finder(source, options, vocab, hints).layout()


class _Finder:
    def __init__(self, source: Source, options: Options, vocab: Index | None, hints: Hints) -> None:
        self.source, self.options, self.vocab, self.hints = source, options, vocab, hints
        self.free = [name for name in source.columns if name not in hints.taken]

    def _named(self, wanted: tuple[str, ...]) -> list[str]:
        return [name for name in self.source.named(wanted) if name not in self.hints.taken]

    def _is_list(self, column: str) -> bool:
        return probe(self.source, column).depth > 0

    def layout(self) -> Layout:
        source, chosen = self.source, self.options.pred_column
        if len(chosen) > 2 or any(source.find(name) is None and set(name) & set("*?[") for name in chosen):
            return self._wide(chosen_wide(source, chosen, self.vocab))
        columns = [source.require(name, "--pred-column") for name in chosen] or self._by_name()
        if isinstance(columns, Wide):
            return self._wide(columns)
        if len(columns) == 1 and not self._is_list(columns[0]) and self._is_score(columns[0]):
            items = [name for name in self._named((*names.ITEM, *names.PLACE)) if name != columns[0]]
            if item := source.only(items, "the location", _FIX + " LOCATION,SCORE"):
                columns = [item, *columns]
        if len(columns) == 1:
            return self._one_column(columns[0])
        ids, scores = (
            columns[::-1] if self._is_score(columns[0]) and not self._is_score(columns[1]) else columns
        )
        if not self._is_list(ids):
            convert = _negated if names.normal(scores) == "rank" else as_numbers
            roles = {"ids": Role.of(as_ids, ids), "scores": Role.of(convert, scores)}
            return Layout("candidates", "long table", roles, vocab=self.vocab, long=True)
        roles = {"ids": Role.of(id_lists, ids), "scores": Role.of(number_lists, scores)}
        if names.UNLISTED in source.fields:
            roles["unlisted"] = Role.of(as_ids, names.UNLISTED)
        return Layout("candidates", "scored candidates", roles, vocab=self.vocab)

    def _is_score(self, column: str) -> bool:
        if names.normal(column) in (*names.SCORES, "rank"):
            return True
        field = probe(self.source, column)
        if field.kind != "float" or field.depth > 1:
            return False
        try:
            return _has_fractions(self.source.peek(number_lists if field.depth else as_numbers, column))
        except InputError:  # failed cells among ids
            return False

    def _by_name(self) -> list[str] | Wide:
        source = self.source
        scores, ranked = self._named(names.SCORES), self._named(names.RANKED)
        single = [name for name in scores if not self._is_list(name)] or self._named(("rank",))
        if single and not ranked and self._named((*names.ITEM, *names.PLACE)):
            return [source.only(single, "the score", _FIX) or ""]
        scores = [name for name in scores if name not in single]
        few = self.free if len(self.free) <= 64 else [name for name in self.free if source.fields[name].depth]
        lists = {name: field for name in few if (field := probe(source, name)).depth and name not in ranked}
        floats = [
            name for name, field in lists.items() if field.kind in ("float", "vector") and name not in scores
        ]
        floats = [name for name in floats if names.normal(name) not in names.GRADE]
        ids = source.only(ranked, "the predictions", _FIX)
        if ids is not None and not scores and self._is_list(ids):
            # An unnamed list of floats scores the ids only if it runs along them.
            floats = [name for name in floats if not self._is_score(ids) and self._aligned(ids, name)]
        wide = find_wide(source, [name for name in self.free if name not in lists], self.vocab)
        if wide and (scores or ranked) and wide.prefix not in ("", *SCORE_PREFIXES):
            wide = None
        values = source.only(scores or ([] if wide else floats), "the scores", _FIX)
        if wide and (values or ids):
            source.only(
                [values or ids or "", f"{wide.columns[0]} to {wide.columns[-1]}"], "the predictions", _FIX
            )
        if values is not None and ids is not None:
            if not self._is_list(ids) or not self._aligned(ids, values) or self._is_score(ids):
                source.only([values, ids], "the predictions", _FIX)
            return [ids, values]
        if values is not None:
            others = [
                n for n, f in lists.items() if n != values and f.kind in ("int", "text") and f.depth == 1
            ]
            along = [
                name
                for name in others
                if names.normal(name) not in names.TRUTH and self._aligned(name, values)
            ]
            if along and (len(along) > 1 or names.normal(along[0]) not in (*names.CANDIDATES, *names.ITEM)):
                raise InputError(
                    f"{source.name}: {listed(along)} may hold the ids that {values!r} scores. If so, pass "
                    f"--pred-column {along[0]},{values}; if not, --pred-column {values}."
                )
            return [*along, values]
        structs = [name for name, field in lists.items() if field.kind == "struct"]
        found = wide or ([ids] if ids is not None else structs if len(structs) == 1 else self.free)
        if not isinstance(found, Wide) and (
            len(found) != 1 or (found == self.free and self._doubtful(found[0]))
        ):
            raise InputError(
                f"{source.name}: no column is named as predictions are, such as 'scores' or 'ranking'; "
                f"{source.listing()}. {_FIX}, or add a header line if there is none."
            )
        return found

    def _doubtful(self, column: str) -> bool:
        role = names.normal(column)
        return role not in names.RANKED and (
            self.source.first.doubtful_header or role in names.TRUTH + names.KEY + names.USER
        )

    def _aligned(self, first: str, second: str) -> bool:
        def same_lengths(*cells: Any) -> bool:
            one, other = (as_lists(column)[0].lengths for column in cells)
            return bool(2 * np.count_nonzero(one == other) > len(one))

        vectors = "vector" in (self.source.fields[first].kind, self.source.fields[second].kind)
        return not vectors and self.source.peek(same_lengths, first, second)

    def _one_column(self, column: str) -> Layout:
        source, field = self.source, probe(self.source, column)
        if field.kind == "struct" and field.depth == 1:
            ids, scores = struct_fields(source, column, names.SCORES)
            roles = {"ids": partial(member, ids, as_ids), "scores": partial(member, scores, as_numbers)}
            return Layout(
                "candidates",
                "scored candidates",
                {n: Role.of(f, column) for n, f in roles.items()},
                vocab=self.vocab,
            )
        if field.depth > 2 or field.kind in ("struct", "other"):
            source.peek(_same, column)  # the container may have a better reason to give
            raise InputError(
                f"{source.name}: predictions of type {field.type} fit no layout. See `trajeval inspect`."
            )
        sequences = field.depth == 2
        if sequences and not self.options.steps:
            raise InputError(
                f"{source.name}: these are sequences, (batch, steps, locations). Pass --steps all or last."
            )
        inner = _steps if sequences else _same
        hint = names.normal(column or os.path.basename(source.name).partition(".")[0])
        is_scores = field.kind == "vector" or (
            field.depth > 0 and self._holds_scores(hint, field.kind, lambda c: number_lists(inner(c)), column)
        )
        if not is_scores:
            if not field.depth and (self.options.kind == "scores" or self._is_score(column)):
                raise InputError(
                    f"{source.name}: there is one score per row. Give a matrix of (rows, locations), or a long "
                    "table with a key, location_id and score."
                )
            convert: Any = partial(id_lists, bare_text=self._bare_text(column, field.depth, field.kind))
            roles_ = {"ids": Role.of(partial(_per_step, convert) if sequences else convert, column)}
            return Layout("ranking", "ranked lists", roles_, vocab=self.vocab, sequences=sequences)
        if source.first.headerless and not self.options.kind and source.peek(_starts_with_ids, column):
            raise InputError(
                f"{source.name}: it has no header, and its first column looks like ids. Add a header such as "
                "id,0,1,2, or pass --kind scores if all columns are scores."
            )
        width = source.first.width(column) or source.peek(lambda cells: _usual_width(score_rows(inner(cells))), column)
        roles_ = {"scores": Role.of(partial(_per_step, score_rows) if sequences else score_rows, column)}
        return self._matrix(
            "score sequences" if sequences else "score matrix", roles_, width, None, sequences
        )

    def _wide(self, wide: Wide) -> Layout:
        source, some = self.source, wide.columns[:256]
        kinds = {source.fields[name].kind for name in wide.columns}
        kind = "float" if "float" in kinds else probe(source, some[0]).kind if "text" in kinds else "int"
        if "text" in kinds and kind == "text" and wide.prefix not in RANK_PREFIXES:
            kind = "int"  # so that a cell that is no number is named
        hint = (
            "scores" if wide.prefix in SCORE_PREFIXES else "ranking" if wide.prefix in RANK_PREFIXES else ""
        )
        if self._holds_scores(
            hint, kind, lambda *cells: number_lists(side_by_side(*cells)), *some, width=len(wide.columns)
        ):
            roles = {"scores": Role.of(side_by_side, *wide.columns)}
            return self._matrix("one score column per location", roles, len(wide.columns), wide.ids, False)
        roles = {"ids": Role.of(ids_side_by_side, *wide.columns)}
        return Layout("ranking", "ranked lists, one column per rank", roles, vocab=self.vocab)

    def _matrix(
        self, description: str, roles: dict[str, Role], width: int, ids: Index | None, sequences: bool
    ) -> Layout:
        name, base = self.source.name, self.options.label_base
        if not 0 < width <= MAX_WIDTH:
            raise InputError(f"{name}: its rows have {width:,} scores, but must have 1 to {MAX_WIDTH:,}.")
        if ids is not None and self.vocab is not None and (self.vocab.find(ids.codes) < 0).any():
            if not np.array_equal(ids.codes, np.arange(1, width + 1)):
                raise InputError(
                    f"{name}: its score columns name locations that --vocab lacks. Leave --vocab out."
                )
            ids = None  # columns numbered from 1, for the vocabulary's ids in order
        if ids is None and self.vocab is not None and len(self.vocab) != width:
            raise InputError(
                f"{name}: it has {width:,} score columns, but --vocab has {len(self.vocab):,} ids."
            )
        vocab = self.vocab if ids is None else ids
        if base and vocab is not None and (self.vocab is not None or vocab.codes.min() != base):
            raise InputError(f"{name}: its score columns already have ids. Leave --label-base out.")
        return Layout("matrix", description, roles, width, vocab, sequences)

    def _holds_scores(
        self, name: str, kind: str, numbers: Any, *columns: str, width: int | None = None
    ) -> bool:
        """Whether a matrix holds scores or ranked ids."""
        options, ranked = self.options, name in names.RANKED
        if options.kind:
            return options.kind == "scores"
        if options.truth_first or name in names.SCORES or kind == "bool" or (kind == "float" and not ranked):
            return True
        if kind == "text":
            return False
        try:
            lists = each(widened, self.source.peek(numbers, *columns))
        except InputError:  # failed cells or text ids
            return len(columns) > 1 and not ranked
        if _has_fractions(lists):
            return True
        if lists.width is None:
            return False
        width, labels, repeats = width or lists.width, self.hints.labels, mostly_repeats(lists)
        beyond = 2 * np.count_nonzero(
            (labels > width) | (labels < 0) | (labels == width + options.label_base)
        ) > len(labels)
        if ranked and (beyond or not repeats or (kind == "int" and columns[0])):
            return False
        if self.vocab is not None and len(self.vocab) == width:
            if repeats:
                return True
        elif beyond and (not repeats or np.isin(labels, lists.values).any()):
            return False
        raise InputError(
            f"{self.source.name}: this matrix of whole numbers could hold counts for {width:,} locations, or the "
            f"ids of the top {width:,}. Pass --kind scores or --kind ranking."
        )

    def _bare_text(self, column: str, depth: int, kind: str) -> bool:
        """Whether text with no brackets is an id, rather than what a failed model call left."""
        truths = self.hints.text_labels
        if depth or not truths or kind != "text":
            return bool(truths) and not depth
        cells = [
            cell for cell in self.source.peek(lambda cells: cells.tolist(), column) if isinstance(cell, str)
        ]
        unusual = [mark for mark in " ,;|" if not any(mark in truth for truth in truths)]
        divided = [cell for cell in cells if any(mark in cell.strip() for mark in unusual)]
        if 2 * len(divided) > len(cells):
            raise InputError(
                f"{self.source.name}: cells such as {listed(divided[:1])} are no lists, and are unlike the true ids. "
                "Write each list in brackets, as ['a1', 'b2']."
            )
        return True


def _same(column: Any) -> Any:
    return column


def _sequences(column: Any) -> Ragged:
    return Ragged.of(column) if getattr(column, "ndim", 1) == 3 else as_lists(column)[0]


def _steps(column: Any) -> Any:
    return _sequences(column).values


def _per_step(convert: Any, column: Any) -> Ragged:
    return each(convert, _sequences(column))


def _negated(ranks: Any) -> Array:
    return -as_numbers(ranks).astype(np.float64)


def _has_fractions(numbers: Ragged | Array) -> bool:
    values = widened(numbers.values if isinstance(numbers, Ragged) else numbers)
    return values.dtype.kind == "f" and bool(((values > np.floor(values)) | np.isinf(values)).any())


def _starts_with_ids(column: Any) -> bool:
    lists = number_lists(column)
    first = lists.head(1).values
    varied = len(set(first.tolist())) >= max(2, min(3, len(first)))
    return varied and _has_fractions(lists) and not _has_fractions(first)


def _usual_width(scores: Any) -> int:
    if not isinstance(scores, Ragged):
        return int(scores.shape[1])
    lengths = scores.lengths[scores.lengths > 1] if scores.lengths.max() > 1 else scores.lengths
    distinct, first, counts = np.unique(lengths, return_index=True, return_counts=True)
    return int(distinct[np.lexsort((first, -counts))[0]])
