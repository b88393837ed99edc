"""What is worth going to, and what is worth trying."""

from collections.abc import Hashable, Sequence

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from peis_components.affordances.mining import FEWEST, Encoding, Row, mine, rule_for, usual_channels

_AGREED = 0.8
_NEW = 0.5  # of a channel's range
_ENOUGH = 30  # episodes after which a rule's doubt is the world's own


def salience(things: Sequence[Row], familiar: Sequence[Row]) -> list[float]:
    """Return how far each thing stands out: from the likest of those that are familiar, or else from the average."""
    encoding = Encoding([*things, *familiar], usual_channels(things))
    table = encoding.table([*things, *filter(encoding.covers, familiar)])
    table = table / np.maximum(np.ptp(table, axis=0), 1e-12)
    own, others = table[: len(things)], table[len(things) :]
    if not len(others):
        others = own.mean(axis=0, keepdims=True)
    return list(np.sqrt(((own[:, None] - others) ** 2).mean(axis=2)).min(axis=1).tolist())


def doubt(rows: Sequence[Row], outcomes: Sequence[Hashable], features: Row) -> str | None:
    """Say why the outcome for an object is not sure, if so."""
    rule = rule_for(mine(rows, outcomes), features)
    encoding = Encoding(rows, usual_channels(rows))
    if not rule or rule.counts.total() <= FEWEST or not encoding.covers(features) or not encoding.columns:
        return "it has tried too few like it"  # one more than a rule needs, so that it can outlast a surprise
    kept = [index for index, row in enumerate(rows) if encoding.covers(row)]
    table = encoding.table([rows[index] for index in kept])
    own = encoding.table([features])
    gaps = np.abs(table - own).min(axis=0) / np.maximum(np.ptp(np.vstack([table, own]), axis=0), 1e-12)
    if gaps.max() > _NEW:
        return f"its {encoding.columns[gaps.argmax()][0]} is like none that it has tried"
    if rule.counts.total() >= _ENOUGH:
        return None
    # Other trees explain the same episodes by other channels. Where they disagree, a try decides between them.
    expected = rule.counts.most_common(1)[0][0]
    committee = ExtraTreesClassifier(25, max_features=None, random_state=0)
    committee.fit(table, [outcomes[index] == expected for index in kept])
    return None if committee.predict_proba(own)[0, -1] >= _AGREED else "its episodes can be explained in several ways"
