"""`--exclude-seen`: the places that each row's user had visited before."""

import numpy as np

from trajeval.core.arrays import Array, Ragged, offsets_of
from trajeval.mobility.history import Visits


class SeenPlaces:
    """Each user's distinct places, in the order of their ids, with the moment of the first visit to each."""

    def __init__(self, visits: Visits) -> None:
        first = visits.by_pair.events(visits.by_pair.starts[:-1])
        user, place = visits.user[first], visits.places.codes[visits.place[first]]
        order = np.lexsort((place, user))
        self._place, self._first_visit = place[order], first[order]
        # The further, empty row is that of the user -1, who has no visits.
        lengths = np.bincount(user, minlength=len(visits.users) + 1)
        self._of_user = Ragged(np.arange(len(first), dtype=np.int32), offsets_of(lengths))
        self.usual_size = int(lengths[user] @ visits.by_pair.sizes()) // len(visits)  # that of a visit's user

    def before(self, user: Array, moments: Array) -> Ragged:
        pairs = self._of_user[np.where(user < 0, len(self._of_user) - 1, user)]
        pairs = pairs.filter(self._first_visit[pairs.values] < pairs.spread(moments))
        return pairs.holding(self._place[pairs.values])
