"""Score next-location prediction and top-K ranking: exact under ties, fast, in flat memory."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trajeval.api.evaluator import Evaluator
    from trajeval.api.functions import baseline, compare, score, table
    from trajeval.api.results import Comparison, Result
    from trajeval.api.table import Table
    from trajeval.core.errors import InputError
    from trajeval.core.placements import Placements
    from trajeval.io.values import codes_of
    from trajeval.metrics.registry import placement_metric, top_metric
    from trajeval.metrics.top import Top

__version__ = "0.1.0"
__all__ = [
    "Comparison",
    "Evaluator",
    "InputError",
    "Placements",
    "Result",
    "Table",
    "Top",
    "baseline",
    "codes_of",
    "compare",
    "placement_metric",
    "score",
    "table",
    "top_metric",
]

# Names load on first use, so that the command line can set up the process before numpy starts.
_HOMES = {
    "Comparison": "api.results",
    "Evaluator": "api.evaluator",
    "InputError": "core.errors",
    "Placements": "core.placements",
    "Result": "api.results",
    "Table": "api.table",
    "Top": "metrics.top",
    "baseline": "api.functions",
    "codes_of": "io.values",
    "compare": "api.functions",
    "placement_metric": "metrics.registry",
    "score": "api.functions",
    "table": "api.functions",
    "top_metric": "metrics.registry",
}


def __getattr__(name: str) -> object:
    if name in ("aggregators", "libcity", "torchmetrics"):
        return import_module(f"trajeval.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'trajeval' has no attribute {name!r}")
    return getattr(import_module(f"trajeval.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "aggregators", "libcity"]
