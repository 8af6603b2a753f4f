"""The metrics: what one is, a module per family, the registry, and the tallies that they keep."""

from trajeval.core.placements import ALL
from trajeval.metrics.metric import Measure, Metric, Need
from trajeval.metrics.registry import all_metrics, all_names, measure_of, parse_k, parse_measures

__all__ = [
    "ALL",
    "Measure",
    "Metric",
    "Need",
    "all_metrics",
    "all_names",
    "measure_of",
    "parse_k",
    "parse_measures",
]
