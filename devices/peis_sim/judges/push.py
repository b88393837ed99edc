"""Judges `peis demo push`."""

from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from peis_components import learning

import peis
from peis_sim.judges.harness import PATIENCE, Facts, Trial, judge
from peis_sim.scenarios.push import NOVEL

_LESSONS = 24
_STUCK = 60  # seconds without a new episode

Push = dict[str, Any]  # as the world tells it


@dataclass(frozen=True)
class _Prediction:
    kind: int
    confidence: float
    model: bytes  # that made it
    learned: int  # the number of that model's last episode


class _Published:
    """What the explorer and the learner have published."""

    def __init__(self) -> None:
        self.episodes: dict[int, dict[str, Any]] = {}
        self.acknowledged: dict[int, int | None] = {}  # each episode's class, by its number
        self._models: list[peis.Tuple] = []
        self._predictions: list[peis.Tuple] = []

    def note(self, t: peis.Tuple) -> None:
        if t.key == "episode" and t.is_event:
            self.episodes[t.value["number"]] = t.value
        elif t.key == "receipt" and t.is_event and "problem" not in t.value:
            self.acknowledged.setdefault(t.value["number"], t.value.get("class"))
        elif t.key == "@learned" and t.is_state and "push" in t.value["models"]:
            self._models.append(t)
        elif t.key == "prediction" and t.is_state and "push" in t.value["actions"]:
            self._predictions.append(t)

    def prediction(self, push: Push) -> _Prediction | None:
        """Return the first that was made of a thing, from a frame before its push and by a model that lacked it.

        The next thing may be on the table before the last push is learned, and learning may number the classes anew.
        So a prediction's model is the last that the learner saved before it, in the learner's own order.
        """
        for t in self._predictions:
            if push["placed"] <= t.value["time"] < push["time"]:
                saved = [each.value for each in self._models if each.incarnation == t.incarnation and each.seq < t.seq]
                learned = [*saved[-1]["streams"].values()][-1]
                if self.episodes[learned]["time"] < push["placed"]:
                    made, model = t.value["actions"]["push"], saved[-1]["models"]["push"]["default"]
                    return _Prediction(made["class"], made["confidence"], model, learned)
        return None

    def meaning(self, prediction: _Prediction, pushes: list[Push]) -> str | None:
        """A class stands for what most of its familiar things did."""
        behaviours = {each["time"]: each["behaviour"] for each in pushes if each["thing"] not in NOVEL}
        known = [each for number, each in self.episodes.items() if number <= prediction.learned]
        familiar = [each for each in known if each["time"] in behaviours]
        kinds = learning.loads(prediction.model).classify_effect([each["effect"] for each in familiar])
        members = (each for each, kind in zip(familiar, kinds, strict=True) if kind == prediction.kind)
        votes = Counter(behaviours[each["time"]] for each in members)
        return str(votes.most_common(1)[0][0]) if votes else None


@judge("on a table, the robot pushes what is put before it, and is told nothing about it")
async def push(trial: Trial) -> Facts:
    trial.say("the console's Learning view shows what it sees and what it has learned")
    await trial.me.call("learner/forget", "push", timeout=PATIENCE)
    # The robot may have begun before the judge came.
    await trial.me.call("world/@control", "restart", timeout=PATIENCE)
    trial.say(f"after {_LESSONS} pushes, it will be given things that it has never seen")
    await trial.me.call("world/offer", {"things": list(NOVEL), "after": _LESSONS}, timeout=PATIENCE)
    record = _Published()
    async with AsyncExitStack() as stack:
        for address in ("explorer/episode", "learner/receipt", "learner/prediction", "learner/@learned"):
            await stack.enter_async_context(trial.watching(address, record.note))
        await trial.start("learn")
        pushes = await _teach(trial, record)
    if not pushes:
        trial.check(False, f"nothing was learned for {_STUCK} s, after {len(record.acknowledged)} episodes")
        return {"episodes": len(record.acknowledged)}

    missed = [each["thing"] for each in pushes if each["thing"] in NOVEL and not _score(trial, record, each, pushes)]
    learned = await trial.latest("learner/@learned")
    (last,), count = learned["streams"].values(), len(learned["hits"]["push"]["default"])
    given = last - min(number for number, kind in record.acknowledged.items() if kind is not None) + 1
    trial.check(count == given, f"it learned {count} episodes, and was given {given}")
    return {
        "right": len(NOVEL) - len(missed),
        "novel": len(NOVEL),
        "missed": missed,
        "pushes": len(pushes),
        "episodes": count,
    }


async def _teach(trial: Trial, record: _Published) -> list[Push] | None:
    """Return the pushes once every new thing has had one, or None if learning stalls."""
    count, has_killed = 0, False

    async def has_learned_more() -> bool:
        return len(record.acknowledged) > count

    while await trial.until(has_learned_more, _STUCK):
        count = len(record.acknowledged)
        if count >= _LESSONS // 2 and not has_killed:
            await trial.kill("learner")
            has_killed = True
        pushes: list[Push] = await trial.truth()
        novel = [each["time"] for each in pushes if each["thing"] in NOVEL]
        # A slow learner may still owe its last prediction when the last push is over, but not after its receipt.
        if len(novel) == len(NOVEL) and record.episodes[max(record.acknowledged)]["time"] >= novel[-1]:
            return pushes
    return None


def _score(trial: Trial, record: _Published, push: Push, pushes: list[Push]) -> bool:
    prediction = record.prediction(push)
    guess = record.meaning(prediction, pushes) if prediction else None
    said = f"class {prediction.kind} ({guess}), {prediction.confidence:.0%} sure" if prediction else "nothing"
    account = f"for the {push['thing']} it predicted {said}, and it {push['behaviour']}"
    trial.say(account)
    trial.check(guess == push["behaviour"], account)
    return bool(guess == push["behaviour"])
