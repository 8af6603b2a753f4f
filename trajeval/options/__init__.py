"""Every option, declared once in `keywords`, and `Options`, the checked values of one run."""

from trajeval.options.checked import Options
from trajeval.options.columns import INPUTS, ROLES, Assignment
from trajeval.options.config import read_json
from trajeval.options.data import Data
from trajeval.options.documenting import documented
from trajeval.options.keywords import (
    OPTIONS,
    BaselineKeywords,
    CompareKeywords,
    EvaluatorKeywords,
    ScoreKeywords,
    TableKeywords,
    options_of,
)
from trajeval.options.keywords.reading import InspectKeywords
from trajeval.options.option import Option, flag

__all__ = [
    "INPUTS",
    "OPTIONS",
    "ROLES",
    "Assignment",
    "BaselineKeywords",
    "CompareKeywords",
    "Data",
    "EvaluatorKeywords",
    "InspectKeywords",
    "Option",
    "Options",
    "ScoreKeywords",
    "TableKeywords",
    "documented",
    "flag",
    "options_of",
    "read_json",
]
