"""The types that a caller may give."""

import os
from collections.abc import Iterable, Mapping
from typing import Literal, TypeAlias

from trajeval.options.data import Data

FilePath: TypeAlias = str | os.PathLike[str]
Column: TypeAlias = str | int  # with no header, columns go by number
Columns: TypeAlias = Column | Iterable[Column]
Thresholds: TypeAlias = Mapping[str, float | str] | str | Iterable[str]
PerRun: TypeAlias = Data | Mapping[str, Data] | Iterable[tuple[str, Data]]

Kind: TypeAlias = Literal["scores", "ranking", "single"]
TruthKind: TypeAlias = Literal["ids", "grades", "single"]
ExcludeBy: TypeAlias = Literal["row", "user"]
Steps: TypeAlias = Literal["all", "last"]
Missing: TypeAlias = Literal["error", "miss", "skip"]
Repeated: TypeAlias = Literal["error", "first"]
Unknown: TypeAlias = Literal["error", "miss"]
EmptyTruth: TypeAlias = Literal["zero", "skip"]
Nan: TypeAlias = Literal["error", "last"]
Ties: TypeAlias = Literal["expected", "optimistic", "pessimistic", "trec"]
TimeFirst: TypeAlias = Literal["preds", "truth", "both"]
Breakdown: TypeAlias = Literal["crossed", "separate", "both"]
PairedTest: TypeAlias = Literal["t", "permutation"]
Format: TypeAlias = Literal["table", "json", "csv", "markdown", "latex"]
