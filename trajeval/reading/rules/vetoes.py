"""What makes a whole reading impossible. Each function gives the reason, or None."""

import numpy as np

from trajeval.core.errors import shown
from trajeval.core.ids import looks_hashed
from trajeval.io.limits import MAX_WIDTH
from trajeval.reading.column_profile import Kind
from trajeval.reading.draft import Draft, Topic
from trajeval.reading.layouts import Candidates, LongTable, Matrix, Pairs, Ranking
from trajeval.reading.rules import pairing
from trajeval.reading.rules.prediction_layouts import values_of
from trajeval.reading.rules.spellings import predicted
from trajeval.reading.truths import Sets, StoredTruth


def flag_for_another_layout(draft: Draft) -> str | None:
    layout, options, name = draft.layout, draft.options, draft.preds.name
    if layout.is_stored:
        return None
    if layout.has_steps and not options.steps:
        return (
            f"{name}: these are sequences, (batch, steps, locations). Pass `--steps all` or `--steps last`. "
            "If they are (id, score) pairs, save the ids and the scores as two columns."
        )
    if options.steps and not layout.has_steps:
        return f"{name}: --steps needs sequences, (batch, steps, locations), not {layout.describe()}."
    if options.truth_first and not isinstance(layout, Matrix):
        return f"{name}: --truth-first needs a matrix of scores, not {layout.describe()}."
    return None


def ties_without_ids(draft: Draft) -> str | None:
    layout = draft.layout
    if draft.options.ties != "trec" or not layout.has_scores or isinstance(layout, LongTable | Pairs):
        return None
    if isinstance(layout, Candidates) and not layout.unlisted and len(layout.ids.columns) == 1:
        return None
    return (
        f"{draft.preds.name}: `--ties trec` needs a long table or scored candidates, not {layout.describe()}."
    )


def min_grade_without_grades(draft: Draft) -> str | None:
    truth, least = draft.truth, draft.options.min_grade
    if truth is None or truth.is_graded or least is None or least <= 1:
        return None
    return f"{draft.holder.name}: --min-grade needs a truth with grades, not {truth.describe()}."


def stored_grades_left_out(draft: Draft) -> str | None:
    if not (isinstance(draft.truth, StoredTruth) and draft.truth.is_graded and draft.wants_no_grades):
        return None
    return (
        f"{draft.holder.name}: a per-row file keeps the grades that it was scored with. Write it again with "
        "`--columns truth.grade=none`."
    )


def misnamed_columns(draft: Draft) -> str | None:
    locations, name, vocab = draft.layout.score_columns, draft.preds.name, draft.vocab
    if locations is None:
        return None
    width, ids = locations.width, locations.ids
    if not 0 < width <= MAX_WIDTH:
        return f"{name}: its rows have {width:,} scores, but must have 1 to {MAX_WIDTH:,}."
    if ids is None:
        return None
    if len(ids) != width:
        return f"{name}: it has {width:,} score columns, but --vocab has {len(ids):,} ids."
    if vocab is not None and (vocab.find(ids.codes) < 0).any():
        return f"{name}: its score columns name locations that --vocab lacks. Leave --vocab out."
    if (twice := ids.first_repeat()) is not None:
        return f"{name}: {shown(draft.layout.columns[twice])} names another column's location. Drop one."
    if locations.base and (vocab is not None or ids.codes.min() != locations.base):
        return f"{name}: its score columns already have ids. Leave --label-base out."
    return None


def unequal_rows_of_scores(draft: Draft) -> str | None:
    locations = draft.layout.score_columns
    if locations is None or draft.items or draft.prediction_columns.values.is_side_by_side:
        return None
    values = values_of(draft)
    if values.kind is Kind.VECTOR:
        return None
    lengths = values.lengths
    if values.kind is not Kind.INT or values.in_text:
        lengths = lengths[lengths != 1]  # which a null list has
    return "its lists differ in length" if (lengths != locations.width).any() else None


def label_without_a_column(draft: Draft) -> str | None:
    locations, label, truth = draft.layout.score_columns, draft.label, draft.truth
    if locations is None or label is None or not isinstance(truth, Sets) or draft.options.unknown == "miss":
        return None
    labels = label.real_ids if not truth.spelling.whole_cells else draft.holder.codes(label.name)
    if labels is None:
        return None
    outside = locations.lacks(labels) & ~np.isin(labels, draft.ignored())
    if locations.ids is None:
        outside &= (labels != locations.width) & (labels != 0)  # one --label-base away
    if not outside.any():
        return None
    example = "a label" if looks_hashed(labels[outside][0]) else f"the label {labels[outside][0]}"
    return f"{example} names none of {locations.width:,} score columns"


def fractional_label(draft: Draft) -> str | None:
    if isinstance(draft.truth, Sets) and draft.label is not None and draft.label.is_fractional:
        return "a fraction is no location id"
    return None


def integers_against_words(draft: Draft) -> str | None:
    ids, label, layout, truth = predicted(draft), draft.label, draft.layout, draft.truth
    if ids is None or label is None or layout.score_columns or not isinstance(truth, Sets):
        return None
    if draft.preds.source.first.cells_per_line > 1 and not draft.preds.by_number:
        return None  # a word at the start of a line may be its key
    as_one_id = isinstance(layout, Ranking) and layout.spelling.whole_cells and ids.depth > 0
    label_as_one_id = truth.spelling.whole_cells and label.depth > 0
    words = as_one_id or ids.has_only_words, label_as_one_id or label.has_only_words
    integers = not words[0] and ids.has_only_integers, not words[1] and label.has_only_integers
    if (words[0] and integers[1]) or (integers[0] and words[1]):
        return "one side's ids are integers and the other's are words"
    return None


def repeated_key(draft: Draft) -> str | None:
    return pairing.repeated_key(draft, draft.pairing)


def several_labels_for_a_key(draft: Draft) -> str | None:
    label, truth, keys = draft.label, draft.truth, draft.pairing.keys.get(draft.preds.input)
    if not draft.layout.is_long or draft.has_truth_file or not (keys and label and truth) or truth.is_long:
        return None
    if label.depth or not draft.preds.varies_within(keys, label.name):
        return None
    return f"{label.name!r} differs between the lines of one key"


def unequal_row_counts(draft: Draft) -> str | None:
    if not draft.has_truth_file or draft.pairing.by_key or draft.stored:
        return None
    header_in_doubt = any(step.topic in (Topic.PREDS_HEADER, Topic.TRUTH_HEADER) for step in draft.steps)
    rows, true_rows = (pairing.row_count(side, header_in_doubt) for side in (draft.preds, draft.holder))
    if rows is None or true_rows is None or rows == true_rows:
        return None
    return f"{rows:,} rows do not pair with {true_rows:,}"
