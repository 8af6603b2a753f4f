"""GEO-BLEU in bare numpy, for files that have the same lines in order of user, day and time."""

import numpy as np

LONGEST, PAIRS_PER_BLOCK = 5, 1 << 17


def greedy_mean(proximity):
    count, grams, _ = proximity.shape
    each, total = np.arange(count), np.zeros(count)
    for _ in range(grams):
        generated, true = np.divmod(proximity.reshape(count, -1).argmax(axis=1), grams)
        total += proximity[each, generated, true]
        proximity[each, generated] = -1
        proximity[each, :, true] = -1
    return total / grams


def of_equal_days(generated, true):
    dx, dy = (generated[:, :, None, axis] - true[:, None, :, axis] for axis in (0, 1))
    points = grams = np.exp(-0.5 * np.sqrt(dx * dx + dy * dy))
    logs = []
    for n in range(1, min(LONGEST, true.shape[1]) + 1):
        if n > 1:
            grams = grams[:, :-1, :-1] * points[:, n - 1 :, n - 1 :]
        logs.append(np.log(greedy_mean(grams.copy())))
    return np.exp(np.mean(logs, axis=0))


def geo_bleu(_, *files):
    generated, true = (np.loadtxt(file, np.int32, delimiter=",", skiprows=1) for file in files)
    starts = np.flatnonzero(np.append(True, (true[1:, :2] != true[:-1, :2]).any(axis=1)))
    lengths, values = np.diff(starts, append=len(true)), np.empty(len(starts))
    for length in np.unique(lengths):
        same = np.flatnonzero(lengths == length)
        for some in np.array_split(same, -(-len(same) * length**2 // PAIRS_PER_BLOCK)):
            lines = starts[some, None] + np.arange(length)
            values[some] = of_equal_days(generated[lines, 3:], true[lines, 3:])
    _, user = np.unique(true[starts, 0], return_inverse=True)
    return {"GEO-BLEU": float(np.mean(np.bincount(user, values) / np.bincount(user)))}
