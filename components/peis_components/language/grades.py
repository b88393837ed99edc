"""Words that compare a thing with its like: "the big box", "the left one", "the second nearest chair"."""

import numpy as np

from peis_components.language.regions import Array, ramp

_RIVALS = 30  # things that are weighed against each other


def graded(values: Array, members: Array, peers: Array, noticed: float) -> Array:
    """Return how far each thing is at the high end of a group, where a difference of `noticed` is just seen.

    If the group's members do not differ, the word only has to be no lie among all `peers` of their kind.
    """
    for group, none, full in ((members, 0.6, 0.95), (peers, 0.05, 0.3)):
        own = values[group >= group.max() / 2]
        if np.ptp(own) > 1.5 * noticed:
            return ramp((values - own.min()) / np.ptp(own), none, full)
    return np.ones(len(values))


def ranked(values: Array, members: Array, rank: int, noticed: float) -> Array:
    """Return the chance that each thing has `rank` - 1 members above it, as both measures and members are unsure."""
    chances = np.zeros(len(values))
    inside = np.flatnonzero(members >= 0.1 * members.max())
    inside = inside[np.argsort(-values[inside])[: rank + _RIVALS]]
    is_member = ramp(members[inside] / members.max(), 0.2, 0.7)
    above = (1 + np.tanh((values[inside][:, None] - values[inside]) / noticed / 2)) / 2 * is_member[:, None]
    np.fill_diagonal(above, 0)
    counts = np.zeros((rank, len(inside)))  # the chance of each count so far
    counts[0] = 1
    for rival in above:
        counts[1:] = counts[1:] * (1 - rival) + counts[:-1] * rival
        counts[0] *= 1 - rival
    chances[inside] = counts[-1]
    return chances / max(chances.max(), 0.25)


def middle(places: Array, members: Array, noticed: float) -> Array:
    """Return how far each thing is the middle one of a row. Of four, two are."""
    row = places[members >= members.max() / 2]
    if not 3 <= len(row) <= _RIVALS:
        return np.zeros(len(places))
    along = places @ np.linalg.svd(row - row.mean(axis=0), full_matrices=False)[2][0]
    ranks = {(len(row) + 1) // 2, len(row) // 2 + 1}
    return np.asarray(np.max([ranked(along, members, rank, noticed) for rank in ranks], axis=0))
