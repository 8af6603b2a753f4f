"""The names by which columns are found. Each tuple holds its names as `normal` spells them."""

import re
from collections.abc import Iterable

_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_SEPARATORS = str.maketrans("", "", " _-")


def normal(name: str) -> str:
    """One spelling for `user_id`, `userId`, `User ID` and RecBole's `user_id:token`."""
    return _RECBOLE_TYPE.sub("", name.strip().lower()).translate(_SEPARATORS)


def _names(words: str) -> tuple[str, ...]:
    return tuple(map(normal, words.split()))


SCORES = _names("scores score logits probs probability probabilities loc_pred")
RANKING = _names("ranking topk recommendations")
PREDICTION = _names("prediction predictions")  # ids, though some libraries call their scores so
CANDIDATES = _names("candidates")
ID_LISTS = _names("ids location_ids item_ids doc_ids locations items indices")
RANK = _names("rank")
EMBEDDING = _names(
    "embedding embeddings emb vector vectors factors user_embedding user_vector user_factors query_embedding "
    "item_embedding item_vector item_factors"
)
BIAS = _names("bias biases item_bias")
DISTANCES = _names("distance distances dist dists cost costs loss losses error errors")

LABEL = _names("label labels target truth ground_truth loc_true y_true actual next_location")
LABEL_OR_GRADE = _names("label labels target y_true")  # what classifiers call their 0 or 1
GRADE = _names("grade grades relevance")
GRADE_OF_A_LINE = _names("score rel rating")

LOCATION = _names("location_id location loc poi poi_id venue_id item_id doc_id corpus_id")
LOCATION += _names("item movie_id docno pid")
KEY = _names("id row_id sample_id query_id qid")
# These count only where no column has a plainer name for the role.
_RARER_USER, _RARER_TIME = _names("entity_id usr_id"), _names("utc_timestamp check_in_time")
RARER = _RARER_USER + _RARER_TIME
USER = _names("user_id uid user") + _RARER_USER
TIME = _names("time timestamp datetime utc_time local_time start_time started_at ts") + _RARER_TIME
CURRENT = _names("current current_location last_location prev_location previous_location")
LAT = _names("lat latitude")
LON = _names("lon lng long longitude")
X, Y = _names("x"), _names("y")
DAY, SLOT = _names("d day date"), _names("t slot time_slot")  # of a trajectory's point
POINT = _names("geom geometry center point wkt coordinates")
TOKEN = _names("vocab token")
POSITION = _names("index idx column position")

# Columns that describe a row or a run, and so are neither predictions nor the truth.
CONTEXT = _names(
    "weekday day_of_week dow day date hour minute week month year duration "
    "reason reasoning explanation note notes comment prompt model run iteration split fold seed epoch"
)

UNLISTED, SEQUENCE, STEP = "unlisted_ties", "sequence", "step"  # in files that trajeval writes

KNOWN = frozenset(
    SCORES + RANKING + PREDICTION + CANDIDATES + LABEL + GRADE + LOCATION + KEY + USER + TIME + LAT + LON
)


def is_among(name: str, names: Iterable[str]) -> bool:
    return normal(name) in names


def named(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    wanted = set(names)
    return [column for column in columns if normal(column) in wanted]
