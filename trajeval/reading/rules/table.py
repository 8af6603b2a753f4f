"""The table of rules: every way in which flags, names and types can give an input a meaning.

The stages run in order, each on every reading so far. Within a stage, the first tier that offers anything
gives the readings. Rivals add those that only a flag can choose. Values then rule readings out, by vetoes.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from trajeval.reading.draft import Rule, SameResult, Stage, Topic, Veto
from trajeval.reading.rows import Input
from trajeval.reading.rules import (
    codes,
    embeddings,
    headers,
    pairing,
    prediction_layouts,
    row_numbers,
    truth_columns,
    truth_layouts,
    vetoes,
)
from trajeval.reading.rules.prediction_columns import flagged, found, rivals

HEADERS = [
    Stage(
        topic,
        headers.settle,
        [[Rule("its first line could be a header or a row", partial(headers.either_way, input))]],
    )
    for topic, input in (
        (Topic.PREDS_HEADER, Input.PREDS),
        (Topic.TRUTH_HEADER, Input.TRUTH),
        (Topic.META_HEADER, Input.META),
    )
]

TRUTH_COLUMNS = Stage(
    Topic.TRUTH,
    lambda draft, choice: replace(draft, truth_columns=choice),
    tiers=[
        [Rule("the predictions need no column of truth", truth_columns.needs_none)],
        [Rule("a flag names the truth", truth_columns.by_flag)],
        [Rule("it is named as the truth", truth_columns.by_name)],
        [Rule("it is named as a location", truth_columns.by_location_name)],
        [Rule("it is a y with no x beside it", truth_columns.y_alone)],
        [Rule("it is the truth's only column", truth_columns.only_column)],
        [Rule("no column is named as the truth", truth_columns.unnamed)],
    ],
    rivals=[
        Rule("a weakly named truth has other ids beside it", truth_columns.other_ids),
        Rule("a long truth may be graded by a column of numbers", truth_columns.unexplained_grades),
        Rule("a label may grade the location beside it", truth_columns.label_as_grade),
    ],
    copies=[SameResult("two columns with the same values are one truth", truth_columns.same_values)],
)

PREDICTION_COLUMNS = Stage(
    Topic.PREDICTIONS,
    lambda draft, choice: replace(draft, prediction_columns=choice),
    tiers=[
        [Rule("it is a per-row file", flagged.stored)],
        [Rule("--items makes them vectors", embeddings.columns)],
        [Rule("--columns gives their roles", flagged.by_role)],
        [Rule("--pred-column names them", flagged.by_pred_column)],
        [
            Rule("it is named as scores", found.named_scores),
            Rule("it is named as predicted ids", found.named_ids),
            Rule("each line has a location and a score or rank", found.long_table),
            Rule("the columns are named as locations or ranks", found.named_columns),
        ],
        [
            Rule("the columns share a prefix and are numbered", found.other_numbered_columns),
            Rule("it is a list of ids with numbers along it", found.lists_of_ids),
            Rule("it is the only list of floats or structs", found.lists_of_floats),
            Rule("each line has a location and a distance", found.long_table_of_distances),
        ],
        [Rule("it is the only column", found.only_column)],
    ],
    rivals=[
        Rule("weakly named predictions have other ids beside them", rivals.other_ids),
        Rule("numbers beside ids may score them, either way", rivals.numbers_beside_ids),
        Rule("ids beside scores may be what they score", rivals.ids_beside_scores),
        Rule("a location that never varies may be the current one", rivals.other_locations_of_lines),
        Rule("a line's prediction has other numbers beside it", rivals.other_scores_of_lines),
        Rule("distances may run either way", rivals.distances),
        Rule("the true location's score may have its own name", rivals.score_of_the_truth),
    ],
    otherwise=found.none_found,
)

PREDICTION_LAYOUTS = Stage(
    Topic.PREDICTIONS,
    lambda draft, choice: replace(draft, layout=choice),
    tiers=[
        [Rule("its metadata gives its layout", prediction_layouts.stored)],
        [Rule("each vector scores the items", embeddings.layout)],
        [Rule("each id has a score", prediction_layouts.ids_with_scores)],
        [Rule("each id is a list of numbers", codes.predictions)],
        [Rule("each struct has an id and a number", prediction_layouts.structs)],
        [Rule("its type fits no layout", prediction_layouts.refuse_unfit)],
        [Rule("a flag says what it holds", prediction_layouts.by_kind)],
        [Rule("its name or role says what it holds", prediction_layouts.by_name)],
        [Rule("words and single values are ids", prediction_layouts.text_or_single)],
        [Rule("it holds ids unless it holds fractions", prediction_layouts.named_as_ids)],
        [Rule("floats are scores", prediction_layouts.floats)],
        [
            Rule(
                "whole numbers are counts or ids, whichever the labels allow",
                prediction_layouts.whole_numbers,
            )
        ],
    ],
    rivals=[
        Rule("a prediction in brackets may be one id", prediction_layouts.one_id_in_brackets),
        Rule("a line with no header may start with its key", prediction_layouts.leading_key),
    ],
    vetoes=[
        Veto("a flag is meant for another layout", vetoes.flag_for_another_layout),
        Veto("each score column is one location", vetoes.misnamed_columns),
        Veto("a vector is no row of scores", embeddings.taken_for_scores),
        Veto("ties go by id only where each score has one", vetoes.ties_without_ids),
    ],
)

TRUTH_LAYOUTS = Stage(
    Topic.TRUTH,
    truth_layouts.settle,
    tiers=[
        [Rule("the predictions say what is true", truth_layouts.given_by_predictions)],
        [Rule("a sparse matrix grades the score columns", truth_layouts.sparse_matrix)],
        [Rule("a long table grades its own lines", truth_layouts.graded_lines)],
        [Rule("a label that varies within a key grades its line", truth_layouts.label_of_lines)],
        [Rule("each true id is a list of numbers", codes.truth)],
        [Rule("each step has a label", truth_layouts.label_per_step)],
        [Rule("each struct has an id and a grade", truth_layouts.structs)],
        [Rule("each id has a grade", truth_layouts.ids_with_grades)],
        [Rule("a flag says what the truth holds", truth_layouts.by_kind)],
        [Rule("each row has one value", truth_layouts.one_label)],
        [Rule("a value for each location is its grade", truth_layouts.matrix_of_numbers)],
        [Rule("each row has a list", truth_layouts.sets)],
        [Rule("each location has a column", truth_layouts.grade_columns)],
    ],
    rivals=[
        Rule("a label beside the grades of lines may be the truth", truth_layouts.label_beside_grades),
        Rule("a label in brackets may be one id", truth_layouts.one_id_in_brackets),
    ],
    vetoes=[
        Veto("a least grade needs grades", vetoes.min_grade_without_grades),
        Veto("a per-row file keeps its grades", vetoes.stored_grades_left_out),
    ],
    otherwise=truth_layouts.none_found,
)

PAIRING = Stage(
    Topic.PAIRING,
    pairing.settle,
    tiers=[
        [Rule("the rows are to pair by position", pairing.told_to_go_by_position)],
        [Rule("a flag makes row numbers the key", row_numbers.by_flag)],
        [Rule("each input has a key", pairing.by_key)],
        [Rule("the user is the only key that can pair them", pairing.by_user)],
        [Rule("a shared column is in two orders", pairing.by_other_column)],
        [Rule("vectors may be in the order of the users' numbers", row_numbers.of_vectors)],
        [Rule("they share no key", pairing.by_position)],
    ],
)

STAGES: list[Stage[Any]] = [
    *HEADERS,
    TRUTH_COLUMNS,
    PREDICTION_COLUMNS,
    PREDICTION_LAYOUTS,
    TRUTH_LAYOUTS,
    PAIRING,
]

# Every row is checked for these same faults as it streams, so a lone reading needs none of them.
VETOES = [
    Veto("a matrix has rows of one length", vetoes.unequal_rows_of_scores),
    Veto("a label has a score column", vetoes.label_without_a_column),
    Veto("a fraction is no label", vetoes.fractional_label),
    Veto("integers never match words", vetoes.integers_against_words),
    Veto("a key names one row", vetoes.repeated_key),
    Veto("a key has one label", vetoes.several_labels_for_a_key),
    Veto("rows that pair by position are equally many", vetoes.unequal_row_counts),
]
