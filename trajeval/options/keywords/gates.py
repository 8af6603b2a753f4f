"""The options that turn a result into a pass or a failure."""

from collections.abc import Iterable, Mapping
from typing import Annotated, TypedDict

from trajeval.options import values
from trajeval.options.keywords.accepted import FilePath, Thresholds
from trajeval.options.option import Option, Panel


class GateKeywords(TypedDict, total=False):
    fail_under: Annotated[
        Thresholds | None, Option("Fail if lower, as in Recall@5=0.30.", None, values.THRESHOLDS, Panel.GATES)
    ]
    fail_over: Annotated[
        Thresholds | None,
        Option("Fail if higher, as in Distance@1=900.", None, values.THRESHOLDS, Panel.GATES),
    ]
    against: Annotated[
        FilePath | None,
        Option(
            "Fail if any metric of this earlier JSON result fell.",
            None,
            values.PATH,
            Panel.GATES,
            is_input=True,
            only_once=True,
        ),
    ]
    max_drop: Annotated[
        float | str | Mapping[str, float | str] | Iterable[float | str] | None,
        Option(
            "The loss that --against and --fail-if-worse let pass: 0.005, 2% of the value, or by metric, as "
            "in Recall@5=0.01 Distance@1=50.",
            None,
            values.DROPS,
            Panel.GATES,
        ),
    ]
    gate_slices: Annotated[
        bool, Option("Apply the gates to each slice of --by too.", False, values.SWITCH, Panel.GATES)
    ]
    junit: Annotated[
        FilePath | None,
        Option("Write the gates as JUnit XML.", None, values.PATH, Panel.GATES, only_once=True),
    ]
