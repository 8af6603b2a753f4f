"""Each quick way to read text gives what the general one gives, or declines."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from tests.conftest import save
from trajeval.io.arrow import to_arrow
from trajeval.io.containers.jsonl import _with_lists_apart
from trajeval.io.containers.jsonl_integers import IntegerLines
from trajeval.io.integer_lists import integer_lists

INTEGERS, TEXTS = pa.list_(pa.int64()), pa.list_(pa.string())
SEPARATORS = [(",", ":"), (", ", ": ")]


def damaged(text: bytes, random: np.random.Generator, letters: bytes) -> bytes:
    """The text with up to two letters changed, added or dropped."""
    for _ in range(random.integers(3)):
        at = random.integers(len(text))
        new = bytes([random.choice(list(letters))]) * random.integers(2)
        text = text[:at] + new + text[at + random.integers(2) :]
    return text


def some_integers(random: np.random.Generator, fewest: int) -> list[int]:
    return [int(random.integers(-2, 10 ** random.integers(1, 11))) for _ in range(random.integers(fewest, 4))]


@pytest.mark.parametrize("only_json", [True, False])
def test_integer_lists_agree_with_json(only_json):
    random, read = np.random.default_rng(0), 0
    for _ in range(3000):
        cells = ["".join(random.choice([*"0719,,- ", "12", "3,", "100"], random.integers(5))) for _ in "ab"]
        found = integer_lists(pa.array([f"[{cell}]" for cell in cells]), only_json)
        if found is not None:
            read += 1
            items = cells if only_json else [",".join(cell.replace(",", " ").split()) for cell in cells]
            assert to_arrow(found).to_pylist() == [json.loads(f"[{one}]") for one in items], cells
    assert read > 100


@pytest.mark.parametrize("digits", range(1, 20))
def test_integers_of_every_length(digits):
    largest = min(10**digits, 2**63) - 1
    lists = [[largest, 0, -largest], [], [7, 10 ** (digits - 1), int("1020304050607080901"[:digits])]]
    assert to_arrow(integer_lists(pa.array(map(str, lists)))).to_pylist() == lists
    assert integer_lists(pa.array([f"[1, 0{largest}]"])) is None


@pytest.mark.parametrize("number", [2**63, 10**19 - 1, 10**19, 2**64 + 5, 10**20 + 7, 10**30])
def test_an_integer_beyond_63_bits_is_left_as_text(number):
    assert integer_lists(pa.array([f"[1, {number}]"])) is None


@pytest.mark.parametrize("separators", SEPARATORS)
@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_lines_of_integers_agree_with_json(separators, line_break):
    random, read = np.random.default_rng(1), 0
    schema = pa.schema({"id": pa.int64(), "ranking": INTEGERS, "seen": INTEGERS, "label": pa.int64()})
    for _ in range(600):
        rows = [
            {"id": row, "ranking": some_integers(random, 1), "seen": some_integers(random, 1), "label": -row}
            for row in range(3)
        ]
        whole = "".join(json.dumps(row, separators=separators) + line_break for row in rows).encode()
        block = damaged(whole, random, b'01-,, []{}":.e\n')
        frame = IntegerLines.like(whole, schema).read(block, schema.names)
        assert frame is not None or block != whole
        if frame is not None:
            read += block != whole
            found = pa.table({name: to_arrow(column) for name, column in frame.columns.items()})
            assert found.to_pylist() == [json.loads(line) for line in block.splitlines()], block
    assert read > 20


@pytest.mark.parametrize("separators", SEPARATORS)
def test_lists_read_apart_agree_with_json(separators):
    random, read = np.random.default_rng(2), 0
    fields = {"ranking": INTEGERS, "out.names": TEXTS, "note": pa.string()}
    for _ in range(800):
        rows = [
            {
                "note": 'see [1] and "ranking":[2]',
                "ranking": some_integers(random, 0) if row else None,
                "out": {"names": [f"p, {one}" for one in some_integers(random, 0)], "score": [0.5]},
            }
            for row in range(3)
        ]
        rows[1] = dict(reversed(rows[1].items()))
        whole = "".join(json.dumps(row, separators=separators) + "\n" for row in rows).encode()
        block = damaged(whole, random, b'01-,, []{}":.e\\\xff')
        table = _with_lists_apart(block, fields, ["out.names"])
        assert table is not None or block != whole
        if table is not None:
            read += block != whole
            rows = [json.loads(line.decode(errors="replace")) for line in block.splitlines()]
            expected = [
                [row.get("ranking"), row.get("out", {}).get("names"), row.get("note")] for row in rows
            ]
            assert [list(row.values()) for row in table.to_pylist()] == expected, block
    assert read > 50


@pytest.mark.parametrize(
    ("odd_line", "hits"),
    [
        ('{"out": {"ranking": [1]}, "label": 1, "earlier": {"ranking": [2]}}', 1),
        ('{"out.ranking": [1], "out": {"ranking": [2]}, "label": 1}', 1),
        ('{"out": {"ranking" : [1]}, "label": 1}', 1),
        ('{"out": "failed", "label": 1}', 0),
        ('{"out": null, "label": 1}', 0),
    ],
)
def test_an_odd_line_after_many_plain_ones(cli, odd_line, hits):
    plain = '{"out": {"ranking": [5, 7]}, "label": 7}\n' * 9999
    result = cli.json("score --pred-column out.ranking", save("p.jsonl", plain + odd_line))
    assert (result["rows"], result["metrics"]) == (10_000, {"Recall@1": hits / 10_000})


@pytest.mark.parametrize(
    "line", ['{"label":1,"ranking":[1 2]}', '{"label":1,"ranking":[1,]}', '{"label":01}']
)
def test_a_late_line_that_is_no_json_is_refused(cli, line):
    plain = '{"label":7,"ranking":[5,7]}\n' * 9999
    save("p.jsonl", f"{plain}{line}\n")
    cli.refuses("score p.jsonl", "is not a JSON object")


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_long_id_after_many_short_ones_keeps_its_bits(cli, suffix):
    rows = [(7, [7, 5])] * 400_000 + [(5, [2**32 + 5]), (2**40, [2**40])]
    line = '{{"label":{},"ranking":{}}}\n' if suffix == "jsonl" else '{},"{}"\n'
    header = "" if suffix == "jsonl" else "label,ranking\n"
    text = header + "".join(line.format(label, ids).replace(" ", "") for label, ids in rows)
    assert cli.metrics(save(f"p.{suffix}", text)) == {"Recall@1": 400_001 / 400_002}
