"""Make the sample data: a simulated city, its check-in log, and two models' predictions.

Usage: python sample_data/generate.py [FOLDER]
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse

SEED = 7
USERS, PLACES, NEIGHBOURHOODS = 60, 190, 8
DAYS, TEST_DAYS = 70, 7
DIMENSIONS = 8
LATE_OPENINGS = 6  # Places that open in the test period, so that nobody has been there before.
FIRST_DAY = np.datetime64("2024-03-04", "s")  # A Monday.
CENTRE = (52.5170, 13.3950)
KM_PER_DEGREE = 111.2
HOUR, DAY = 3600, 86400


class City(NamedTuple):
    position: np.ndarray  # Kilometres north and east of the centre.
    distance: np.ndarray
    kind: np.ndarray
    appeal: np.ndarray
    opening_day: np.ndarray


def build_city(rng):
    """Scatter homes, workplaces and venues around a centre and a ring of neighbourhoods."""
    angle = np.linspace(0, 2 * np.pi, NEIGHBOURHOODS, endpoint=False) + rng.normal(0, 0.2, NEIGHBOURHOODS)
    hubs = np.column_stack([np.sin(angle), np.cos(angle)]) * rng.uniform(2, 5, (NEIGHBOURHOODS, 1))
    hubs[0] = 0
    kind = rng.permutation(np.repeat(["home", "work", "venue"], [USERS, 20, PLACES - USERS - 20]))
    central = rng.random(PLACES) < np.select([kind == "work", kind == "venue"], [0.5, 0.2], 0)
    hub = np.where(central, 0, rng.integers(NEIGHBOURHOODS, size=PLACES))
    position = hubs[hub] + rng.normal(0, 0.45, (PLACES, 2))
    appeal = rng.lognormal(0, 1, PLACES)
    opening_day = np.zeros(PLACES, int)
    late = rng.choice(np.flatnonzero(kind == "venue"), LATE_OPENINGS, replace=False)
    opening_day[late] = DAYS - TEST_DAYS
    appeal[late] = 4
    return City(position, np.linalg.norm(position[:, None] - position, axis=2), kind, appeal, opening_day)


def draw(rng, weights):
    return int(rng.choice(len(weights), p=weights / weights.sum()))


def plan_day(rng, day):
    """Return a day's usual stops as (hour, kind of place)."""
    if day % 7 < 5:
        return [(8.5, "work"), (12.5, "venue"), (18, "venue"), (20, "venue"), (22, "home")]
    return [(hour, "venue") for hour in (10, 13, 16, 19)[rng.integers(3) :]] + [(22, "home")]


def live(rng, city, home):
    """Yield one person's check-ins as (second, place): mostly returns, sometimes somewhere new."""
    work = draw(rng, (city.kind == "work") * city.appeal / (1 + city.distance[home]))
    diligence, curiosity = rng.uniform(0.35, 0.95), rng.uniform(0.1, 0.4)
    visits = np.zeros(PLACES)
    here = home
    for day in range(DAYS):
        for hour, kind in plan_day(rng, day):
            if rng.random() > diligence:
                continue
            if kind == "venue":
                nearby = (city.kind == "venue") & (city.opening_day <= day)
                nearby = nearby / (0.5 + city.distance[here]) ** 2
                nearby[here] = 0
                explore = rng.random() < curiosity or np.count_nonzero(visits) < 4
                here = draw(rng, nearby * (city.appeal * (visits == 0) if explore else visits))
                visits[here] += 1
            else:
                here = home if kind == "home" else work
            yield day * DAY + int((hour + rng.uniform(-0.9, 0.9)) * HOUR), here


def share(counts):
    return counts / (counts.sum() + 1)


def predict(rng, city, log):
    """Score each test visit with two models that know its user, its time and earlier visits only."""
    second, user, place = log.T
    hour = second % DAY / HOUR
    first, better = [], []
    for row in np.flatnonzero(second >= (DAYS - TEST_DAYS) * DAY):
        earlier = second < second[row]
        own = earlier & (user == user[row])
        trail = place[own]
        popular = share(np.bincount(place[earlier], minlength=PLACES) + 0.5)
        frequent = share(np.bincount(trail, minlength=PLACES))
        follows = share(np.bincount(trail[1:][trail[:-1] == trail[-1]], minlength=PLACES))
        timely = share(np.bincount(place[own & (abs(hour - hour[row]) < 1.5)], minlength=PLACES))
        nearby = share(100 * popular / (0.5 + city.distance[trail[-1]]) ** 2)
        first.append(0.6 * frequent + 0.1 * follows + 0.3 * popular)
        better.append(0.5 * frequent + 0.2 * follows + 0.1 * timely + 0.2 * nearby)
    noise = rng.normal(size=(2, len(first), PLACES)) * np.reshape([0.8, 0.5], (2, 1, 1))
    return (np.log([first, better]) + noise).astype(np.float32)


def write_parquet(path, **columns):
    pq.write_table(pa.table(columns), path, compression="zstd", use_dictionary=False)


def write_locations(path, city):
    lat = CENTRE[0] + city.position[:, 0] / KM_PER_DEGREE
    lon = CENTRE[1] + city.position[:, 1] / (KM_PER_DEGREE * np.cos(np.radians(CENTRE[0])))
    table = np.column_stack([np.arange(PLACES), lat, lon])
    np.savetxt(path, table, fmt="%d,%.5f,%.5f", header="id,lat,lon", comments="")


def write_recommender(folder, user, place, is_test):
    """Factorise who went where before the test period. The test is the places that are new to each user."""
    train, test = np.zeros((2, USERS, PLACES), np.float32)
    train[user[~is_test], place[~is_test]] = 1
    test[user[is_test], place[is_test]] = 1
    left, weights, right = np.linalg.svd(train.astype(float), full_matrices=False)
    np.save(folder / "users.npy", (left * weights)[:, :DIMENSIONS].round(5).astype(np.float32))
    np.save(folder / "items.npy", np.ascontiguousarray(right[:DIMENSIONS].T.round(5), np.float32))
    for name, visits in [("train", train), ("test", test * (1 - train))]:
        scipy.sparse.save_npz(folder / f"{name}.npz", scipy.sparse.csr_matrix(visits))


def write_trajectories(folder, city, log):
    """The last week on a grid of 500 m, and two models of it: a user's usual place, overall and by hour."""
    second, user, place = log.T
    day, slot = second // DAY, second % DAY // (HOUR // 2)
    cells = np.round(2 * city.position[:, ::-1]).astype(int) + 100
    _, one_per_slot = np.unique(np.column_stack([user, day, slot]), axis=0, return_index=True)
    test = one_per_slot[day[one_per_slot] >= DAYS - TEST_DAYS]

    past, hour = day < DAYS - TEST_DAYS, second % DAY // HOUR
    visits = np.zeros((USERS, 24, PLACES))
    np.add.at(visits, (user[past], hour[past], place[past]), 1)
    overall = visits.sum(axis=1)
    by_hour = visits + overall[:, None] / 1000  # an hour with no visits falls back on all hours
    for name, places in [
        ("reference", place[test]),
        ("generated", overall.argmax(axis=1)[user[test]]),
        ("generated_b", by_hour.argmax(axis=2)[user[test], hour[test]]),
    ]:
        points = np.column_stack([user[test], day[test], slot[test], cells[places]])
        np.savetxt(folder / f"{name}.csv", points, "%d", ",", header="uid,d,t,x,y", comments="")


def main(folder):
    rng = np.random.default_rng(SEED)
    city = build_city(rng)
    homes = enumerate(np.flatnonzero(city.kind == "home"))
    log = np.array(sorted((at, user, place) for user, home in homes for at, place in live(rng, city, home)))
    first, better = predict(rng, city, log)
    second, user, place = log.T
    time = FIRST_DAY + second
    test = slice(-len(first), None)
    ids = np.arange(len(first))

    folder.mkdir(parents=True, exist_ok=True)
    for name, scores in [("preds", first), ("preds_b", better)]:
        write_parquet(folder / f"{name}.parquet", id=ids, scores=list(scores))
    write_parquet(
        folder / "truth.parquet",
        id=ids,
        user_id=user[test],
        time=time[test],
        weekday=second[test] // DAY % 7,
        label=place[test],
    )
    np.save(folder / "preds.npy", first)
    np.save(folder / "truth.npy", place[test])
    write_parquet(folder / "history.parquet", user_id=user, time=time, location_id=place)
    write_locations(folder / "locations.csv", city)
    write_recommender(folder, user, place, is_test=np.arange(len(log)) >= len(log) - len(first))
    write_trajectories(folder, city, log)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
