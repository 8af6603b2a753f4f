"""Random valid inputs: one model's ranking and one truth, saved in any layout, among decoys."""

import datetime
import json
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import feather

from tests import reference

METRIC, WIDTH = "NDCG_trec@3", 6
FIRST_PART = 36  # enough rows that no later part is sampled
MORE_THAN_ARE_SAMPLED = 4200

DECOYS = {
    "int": lambda random: random.randrange(WIDTH),
    "large": lambda random: random.randrange(10**9),
    "float": lambda random: random.random(),
    "word": lambda random: random.choice(["sun", "rain", "light snow"]),
    "prose": lambda random: random.choice(["near home (3, 4)", "[sic] maybe 7", "1. work"]),
    "flag": lambda random: random.random() < 0.5,
    "time": lambda random: datetime.datetime(2024, 5, random.randint(1, 28), 9),
    "ints": lambda random: random.sample(range(WIDTH), WIDTH),
    "floats": lambda random: [random.random() for _ in range(WIDTH)],
    "words": lambda random: random.sample(["a", "b", "c"], 2),
    "struct": lambda random: {"a": random.randrange(9), "b": "x"},
    "nothing": lambda random: None,
}


@dataclass
class Side:
    """What one input says of each row: a dict for each of its lines."""

    rows: list[list[dict]]
    meaning: str  # a pattern for the answer that says so
    flags: list[str] = field(default_factory=list)  # that say it in full
    is_long: bool = False


def one_line_each(rows, meaning, *flags):
    return Side([[row] for row in rows], meaning, list(flags))


class World:
    def __init__(self, seed):
        random = self.random = Random(seed)
        size = MORE_THAN_ARE_SAMPLED if random.random() < 0.02 else FIRST_PART + random.randint(1, 6)
        is_matrix = random.random() < 0.35
        spell = int if is_matrix else random.choice([int, lambda at: 100 + 7 * at, "v{}".format])
        self.ids = [spell(at) for at in range(WIDTH)]
        self.rankings = [random.sample(self.ids, WIDTH) for _ in range(size)]
        self.preds = self._matrix() if is_matrix else self._lists()
        self.truth = self._truth()
        needs_own_file = self.truth.is_long or "location_id" in self.truth.rows[0][0]
        self.in_one_file = not needs_own_file and random.random() < 0.4
        is_long = self.preds.is_long or self.truth.is_long
        self.key = random.choice(["id", "userId", "query_id"] + ([] if is_long else ["trip", None, None]))
        self.is_bare = False
        if self._fits_an_array() and random.random() < 0.4:
            self._make_bare()
        self._add_decoys()

    def _fits_an_array(self):
        cells = [cell for row in self.preds.rows for cell in row[0].values()]
        is_one_list = len(cells) == len(self.rankings) and all(np.shape(cell) == (WIDTH,) for cell in cells)
        return is_one_list and not self.truth.is_long and np.array(cells).dtype.kind in "if"

    def _make_bare(self):
        """An array has no names and no key."""
        self.is_bare, self.in_one_file, self.key = True, False, None
        meaning, kind = (
            ("score matrix", "scores") if "matrix" in self.preds.meaning else ("ranked lists", "ranking")
        )
        self.preds = Side(self.preds.rows, f"^{meaning}$", ["--kind", kind])

    def value(self):
        metric, k = METRIC.split("@")
        pairs = zip(self.rankings, self.grades, strict=True)
        return fmean(reference.list_value(metric, ranking, grades, int(k)) for ranking, grades in pairs)

    def meanings(self):
        return f"{self.preds.meaning}|{self.truth.meaning}|^paired by {self.key}$"

    def full_flags(self):
        return [*self.preds.flags, *self.truth.flags, *(["--key", self.key] if self.key else [])]

    # Predictions. In each layout the last row is the odd one.

    def _scores(self):
        """Falling scores for each row: fractions, counts, or whole numbers in all rows but the last."""
        style = self.random.choice(["fractions", "fractions", "counts", "odd"])
        counts = [sorted(self.random.sample(range(50), WIDTH), reverse=True) for _ in self.rankings]
        if style == "fractions":
            return [[(count + 0.5) / 64 for count in row] for row in counts]
        if style == "odd":
            counts[-1] = [count + 0.5 for count in counts[-1]]
        return counts

    def _matrix(self):
        scored = [dict(zip(*pair, strict=True)) for pair in zip(self.rankings, self._scores(), strict=True)]
        rows = [[scores[id] for id in self.ids] for scores in scored]
        name = self.random.choice(["scores", "Logits", "score_", "wide"])
        if name in ("score_", "wide"):
            rows = [{f"{name}{at}": score for at, score in enumerate(row)} for row in rows]
            meaning = f"^score matrix in {name}0 to {name}{WIDTH - 1}$"
            return one_line_each(rows, meaning, "--columns", f"preds.score={name}*")
        rows = [{name: row} for row in rows]
        return one_line_each(rows, f"^score matrix in {name}$", "--columns", f"preds.score={name}")

    def _lists(self):
        layouts = [
            self._ranking,
            self._ranking,
            self._column_per_rank,
            self._candidates,
            self._pairs,
            self._long,
        ]
        return self.random.choice(layouts)()

    def _ranking(self):
        name = self.random.choice(["ranking", "top_k", "predictions", "candidates"])
        self.rankings[-1] = self.rankings[-1][: self.random.choice([0, 1, 2, WIDTH])]
        rows = [{name: ranking} for ranking in self.rankings]
        return one_line_each(rows, f"^ranked lists in {name}$", "--columns", f"preds.ranking={name}")

    def _column_per_rank(self):
        rows = [{f"top_{rank}": id for rank, id in enumerate(ranking, 1)} for ranking in self.rankings]
        return one_line_each(rows, "^ranked lists in top_1 to", "--columns", "preds.ranking=top_*")

    def _shuffled_pairs(self):
        rows = zip(self.rankings, self._scores(), strict=True)
        return [self.random.sample(list(zip(*row, strict=True)), WIDTH) for row in rows]

    def _candidates(self):
        ids, numbers = self.random.choice(
            [("candidates", "scores"), ("item_ids", "probs"), ("candidates", "km")]
        )
        sign, lowest = (-1, ", lowest first") if numbers == "km" else (1, "")
        rows = [
            {ids: [id for id, _ in pairs], numbers: [sign * score for _, score in pairs]}
            for pairs in self._shuffled_pairs()
        ]
        flags = ["--pred-column", f"{ids},{numbers}", *(["--lower-is-better"] if lowest else [])]
        return one_line_each(rows, f"^candidates in {ids} scored by {numbers}{lowest}$", *flags)

    def _pairs(self):
        rows = [
            {"recommendations": [{"item": id, "score": score} for id, score in pairs]}
            for pairs in self._shuffled_pairs()
        ]
        meaning = "^candidates in recommendations scored by their score$"
        return one_line_each(rows, meaning, "--pred-column", "recommendations")

    def _long(self):
        name = self.random.choice(["score", "rank", "prediction"])
        rows = [
            [{"item_id": id, name: ranking.index(id) + 1 if name == "rank" else score} for id, score in pairs]
            for ranking, pairs in zip(self.rankings, self._shuffled_pairs(), strict=True)
        ]
        flags = [
            "--columns",
            "preds.location=item_id",
            f"preds.{'rank' if name == 'rank' else 'score'}={name}",
        ]
        return Side(rows, f"^long table of item_id by {name}", flags, is_long=True)

    # The truth

    def _truth(self):
        random = self.random
        layout = random.choice(["label", "label", "label", "sets", "graded", "long", "long and graded"])
        most = 1 if layout == "label" else random.choice([1, 3])
        sizes = [random.randint(1, most) for _ in self.rankings]
        sizes[-1] = 1 if layout == "label" else 3
        self.grades = [
            {id: random.randint(1, 3) if "graded" in layout else 1 for id in random.sample(self.ids, size)}
            for size in sizes
        ]
        if layout == "label":
            name = random.choice(["label", "nextLocation", "location_id"])
            rows = [{name: next(iter(grades))} for grades in self.grades]
            return one_line_each(
                rows, f"^(one label|true ids) in {name}$", "--columns", f"truth.label={name}"
            )
        if layout == "sets":
            rows = [{"labels": list(grades)} for grades in self.grades]
            return one_line_each(rows, "^true ids in labels$", "--truth-column", "labels")
        if layout == "graded":
            rows = [{"labels": list(grades), "grades": list(grades.values())} for grades in self.grades]
            return one_line_each(
                rows, "^true ids in labels graded by grades$", "--truth-column", "labels,grades"
            )
        if layout == "long":
            rows = [[{"item_id": id} for id in grades] for grades in self.grades]
            flags = ["--columns", "truth.location=item_id", "truth.grade=none"]
            return Side(rows, "^(one label|true ids) in item_id$", flags, is_long=True)
        name = random.choice(["relevance", "rating", "stars", "label"])
        rows = [[{"item_id": id, name: grade} for id, grade in grades.items()] for grades in self.grades]
        flags = ["--columns", "truth.location=item_id", f"truth.grade={name}"]
        return Side(rows, f"^true ids in item_id graded by {name}$", flags, is_long=True)

    def _add_decoys(self):
        """Each has a name that means nothing, or one that describes a row."""
        random = self.random
        for side, names in (
            (self.preds, ["aux", "extra", "reason"]),
            (self.truth, ["info", "misc", "weekday"]),
        ):
            if side is self.preds and self.is_bare:
                continue
            for name in random.sample(names, random.choice([0, 0, 1, 1, 2, 3])):
                decoy = DECOYS[random.choice(list(DECOYS))]
                for line in (line for row in side.rows for line in row):
                    line[name] = decoy(random)

    # Saving

    def tables(self):
        """The lines of each input, with their keys."""
        spell = self.random.choice([int, "k{}".format])
        preds, truth = (
            [
                [line | ({self.key: spell(at)} if self.key else {}) for line in row]
                for at, row in enumerate(rows)
            ]
            for rows in (self.preds.rows, self.truth.rows)
        )
        if self.in_one_file:
            sides = [[[line | true[0] for line in row] for row, true in zip(preds, truth, strict=True)]]
        else:
            sides = [preds, truth]
        return [self._reordered([line for row in side for line in row]) for side in sides]

    def _reordered(self, lines):
        """Columns in any order. Lines with a key stay, are shuffled, or have only the last one moved."""
        random = self.random
        change = random.choice(["none", "all", "last", "first"]) if self.key else "none"
        if change == "all":
            random.shuffle(lines)
        elif change == "last":
            lines.insert(-1, lines.pop())
        elif change == "first":
            lines.append(lines.pop(0))
        columns = random.sample(list(lines[0]), len(lines[0]))
        return [{name: line[name] for name in columns} for line in lines]

    def saved(self, tables):
        stems = self.random.sample(
            ["scores", "ranking", "predictions", "labels", "truth", "ids"], len(tables)
        )
        if self.is_bare:
            np.save(stems[0], [cell for line in tables[0] for cell in line.values()])
            return [f"{stems[0]}.npy", self._save(stems[1], tables[1])]
        return [self._save(stem, lines) for stem, lines in zip(stems, tables, strict=True)]

    def _save(self, stem, lines):
        suffix = self.random.choice(list(WRITERS))
        if self.random.random() < 0.5:
            WRITERS[suffix](f"{stem}{suffix}", lines, lines, self.random)
            return f"{stem}{suffix}"
        Path(stem).mkdir()
        for at, part in enumerate([lines[:FIRST_PART], lines[FIRST_PART:]]):
            WRITERS[suffix](f"{stem}/{at}{suffix}", part, lines, self.random)
        return stem


def arrow_table(part, lines):
    """Part of some lines, with the types of all."""
    return pa.Table.from_pylist(part, pa.Table.from_pylist(lines).schema)


def write_parquet(path, part, lines, random):
    pq.write_table(arrow_table(part, lines), path, row_group_size=random.choice([7, FIRST_PART, 10**6]))


def write_arrow(path, part, lines, random):
    feather.write_feather(arrow_table(part, lines), path, chunksize=random.choice([7, 10**6]))


def write_csv(path, part, lines, random):
    pd.DataFrame(part, dtype=object).to_csv(path, index=False, sep="\t" if path.endswith(".tsv") else ",")


def write_jsonl(path, part, lines, random):
    Path(path).write_text("".join(json.dumps(line, default=str) + "\n" for line in part))


WRITERS = {
    ".parquet": write_parquet,
    ".arrow": write_arrow,
    ".csv": write_csv,
    ".tsv": write_csv,
    ".jsonl": write_jsonl,
}
