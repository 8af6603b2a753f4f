"""What a result says about itself in words: how it was read, what was counted, and what looks wrong."""

import math
from collections import Counter
from typing import Any

from trajeval.core.errors import InputError, counted
from trajeval.inputs.plan import Plan

COUNTS = {
    "tied_rows": "decided by a tie",
    "ignored_rows": "dropped by --ignore-label",
    "empty_truth_rows": "with an empty truth",
    "unknown_labels": "with an unknown label, counted as a miss",
    "missing_predictions": "of the truth with no prediction",
    "predictions_without_truth": "of the predictions with no truth, left out",
    "empty_lists": "with an empty list, counted as a miss",
    "unreadable_rows": "with no readable list, counted as a miss",
    "padded_rows": "with padding in the list",
    "repeated_rows": "with a repeated id in the list",
    "rows_without_distance": "with no prediction or truth, left out of Distance",
}


def method(protocol: dict[str, Any]) -> list[str]:
    parts = [f"{protocol['ties']} ties"]
    if protocol["average_by"]:
        parts.append(f"mean over {protocol['average_by']}")
    if protocol.get("history"):
        parts.append(f"history as {protocol['history']}")
    if "confidence" in protocol:
        test = f"paired {protocol['test']} test and " if "test" in protocol else ""
        units = f"clustered by {protocol['cluster']}" if protocol["cluster"] else "over independent rows"
        parts.append(f"{test}{protocol['confidence'] * 100:g}% intervals {units}")
    return parts


def description(plan: Plan, rows: int, protocol: dict[str, Any]) -> str:
    parts = [plan.layout.description, counted(rows, "row")]
    if plan.locations:
        parts.append(counted(plan.locations, "sampled candidate" if protocol["sampled"] else "location"))
    return ", ".join([*parts, plan.pairing(), *method(protocol)])


def require_rows(plan: Plan, census: Counter[str]) -> None:
    name = plan.preds.source.name
    if not census["rows"]:
        reasons = ", ".join(f"{census[key]:,} {words}" for key, words in COUNTS.items() if census[key])
        raise InputError(f"{name}: no rows are left to score" + (f": {reasons}." if reasons else "."))
    predicted = census["rows"] - census["missing_predictions"] * (plan.options.missing == "miss")
    if census["unreadable_rows"] and census["unreadable_rows"] + census["empty_lists"] >= predicted:
        raise InputError(
            f"{name}: no cell of {plan.layout.roles['ids'].columns[0]!r} holds a list of ids. Write them as "
            "[5, 7, 9], or name another column with --pred-column."
        )


def hints(plan: Plan, census: Counter[str], early: int, depth: int) -> list[str]:
    """`early` is the rank up to which the census counted hits, and `depth` the largest K."""
    found, true = [], census["true_locations"]
    chance = true * early / plan.locations if plan.locations else 0
    hits = census["early_hits"] if plan.locations else census["ranked"]
    if true and hits <= chance + 2 * math.sqrt(chance) and hits <= true / 2:
        found.append(
            "This is no better than chance. Check that predictions and truth are in the same row order, and "
            "that they number locations alike (--label-base, --vocab)."
        )
    if plan.options.label_base and plan.layout.form in ("ranking", "candidates"):
        found.append("--label-base numbers score columns. The ids in lists are taken as they are.")
    cut = plan.baseline_depth
    if cut is not None and depth > cut:
        found.append(f"This baseline was cut at --depth {cut}, so its values at a larger K are too low.")
    for source in (side.source for side in plan.sides if side.source.blank_rows):
        found.append(
            f"{source.name}: skipped {counted(sum(source.blank_rows.values()), 'row')} of empty cells."
        )
    return found
