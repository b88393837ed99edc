"""The one way to ask what a body can do with a thing, whether the answer was learned, mined or written."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

import peis
from peis_components.affordances import triples
from peis_components.affordances.episodes import Channels, Episode
from peis_components.affordances.triples import LIKELY, Conditions, Repository, Triple, fits

_PATIENCE = 60.0  # seconds, as a predictor may be learning
_TO_START = 8.0
_GLANCE = 0.05


class Question(Struct):
    """What is asked of each thing."""

    body: str | None = None  # None is the predictor's own
    goals: dict[str, Conditions] = {}  # outcomes to forecast besides its acts, each under a name
    with_doubt: bool = False  # which may be slow to work out


class Forecast(Struct, kw_only=True):
    """How likely an act, or a goal of the question, is to work on one thing."""

    act: str
    behaviour: str = ""  # none, if it holds however the act is done
    probability: Annotated[float, Meta(ge=0, le=1)] | None = None  # None is unknown
    why: str = ""  # in words
    needs: list[str] = []  # the channels that must be perceived first
    hope: float = 0  # until then, how promising the thing is
    doubt: str = ""  # why a try would teach it something, if that was asked
    cue: Conditions = {}  # what it goes by
    outcome: Conditions = {}  # what will be measured if it works
    effect: Channels = {}  # what it expects to be measured
    episodes: int = 0  # on which it rests
    is_learned: bool = False
    is_limit: bool = False  # no experience overrules its no

    @property
    def is_likely(self) -> bool:
        return self.probability is not None and self.probability > LIKELY


class Predictor(peis.Component):
    """Derive from this and write `foresee`. `relations`, `affordance-map` and `chooser` then ask it."""

    predictor = peis.Output("Predictor")

    def foresee(self, thing: Channels, question: Question) -> list[Forecast]:
        """Return a forecast for each act and behaviour that it knows. This runs in a thread."""
        raise NotImplementedError

    async def run(self) -> None:
        self.predictor.put({"learns": False})
        await super().run()

    @peis.action(safe=True)
    async def forecast(
        self,
        things: list[Channels],
        body: str | None = None,
        goals: dict[str, Conditions] | None = None,
        with_doubt: bool = False,
    ) -> list[list[Forecast]]:
        """Say for each thing, given by its features, how likely each act is to work on it."""
        for outcome in (goals or {}).values():
            peis.unmet(outcome, {})
        return await self.answer(things, Question(body, goals or {}, with_doubt))

    async def answer(self, things: list[Channels], question: Question) -> list[list[Forecast]]:
        return await self.blocking(lambda: [self.foresee(each, question) for each in things])


class Predictors:
    """All the predictors at an input, asked as one."""

    def __init__(self, port: peis.Inputs) -> None:
        self._port = port
        self._awaited: set[str] = set()
        self._troubles: dict[str, str] = {}

    async def ask(self, things: list[Channels], question: Question) -> list[list[Forecast]]:
        """Return the forecasts for each thing. A predictor that fails knows nothing, and the others still count."""
        sources = await self._sources() if things else {}
        answers = await asyncio.gather(*(self._ask(*each, things, question) for each in sources.items()))
        return [[each for answer in answers for each in answer[index]] for index in range(len(things))]

    async def teach(self, episode: Episode) -> None:
        """Hand an episode to each that learns, and wait until it has. It is an error only if none of them answers."""
        learners = [source for source, value in (await self._sources()).items() if value.get("learns")]
        failures = []
        for source in learners:
            try:
                await self._port.call("record", {"episode": episode}, source=source, timeout=_PATIENCE)
            except peis.Error as error:
                self._complain(source, f"did not learn from the try: {error}")
                if not isinstance(error, peis.Refused):
                    failures.append(error)
        if failures and len(failures) == len(learners):
            raise failures[0]

    async def _sources(self) -> dict[str, dict[str, Any]]:
        """Return one for each owner. One that has only just been linked is given time to start."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_TO_START):
                while {*self._port.missing} - self._awaited:
                    await asyncio.sleep(_GLANCE)
        self._awaited = {*self._port.sources}
        latest = [t for t in self._port.latest.values() if isinstance(t.value, dict)]
        latest.sort(key=lambda t: "triples" not in t.value)  # an owner's own answer beats our reading of its triples
        return {t.address: t.value for t in {t.owner: t for t in latest}.values()}

    def _complain(self, source: str, trouble: str) -> None:
        if self._troubles.get(source) != trouble:
            logging.getLogger(self._port.me.name).warning("%s %s", source.partition("/")[0], trouble)
        self._troubles[source] = trouble

    async def _ask(
        self, source: str, value: dict[str, Any], things: list[Channels], question: Question
    ) -> list[list[Forecast]]:
        try:
            if "learns" not in value and "triples" in value:
                repository = msgspec.convert(value, Repository)
                return [by_triples(repository, question.body or "", each) for each in things]
            arguments = {"things": things, **msgspec.structs.asdict(question)}
            reply = await self._port.call("forecast", arguments, source=source, timeout=_PATIENCE)
            answer = msgspec.convert(reply, list[list[Forecast]])
            if len(answer) != len(things):
                raise peis.Error(f"it was asked about {len(things)} things, and answered for {len(answer)}")
        except (peis.Error, msgspec.ValidationError) as error:
            self._complain(source, f"gives no forecast: {error}")
            return [[] for _ in things]
        return answer


def from_afar(anchor: Mapping[str, Any]) -> Channels:
    """Return the features of an anchor."""
    features = dict(zip(("red", "green", "blue"), anchor["colour"], strict=True))
    return features | {"width": max(anchor["size"][:2]), "height": anchor["size"][2]}


def by_triples(repository: Repository, body: str, thing: Channels) -> list[Forecast]:
    """Return what a body's triples say, whether they were mined or written."""
    spaces = defaultdict(list)
    for each in repository.triples:
        if each.act and each.body == body:
            spaces[each.act, each.behaviour].append(each)
    forecasts = []
    for (act, behaviour), own in spaces.items():
        triple = triples.best(own, body, act, thing)
        hopeful = [each for each in own if fits(each.cue, thing) is None and (each.probability or 1) > LIKELY]
        if hopeful and not (triple and (triple.probability is None or triple.probability > LIKELY)):
            needs = sorted({name for each in hopeful for name in each.cue} - thing.keys())
            first = [each for each in repository.cues if (each.body, each.act, each.stage) == (body, act, 0)]
            hope = max((each.value for each in first if fits(each.cue, thing)), default=0)
            forecasts.append(Forecast(act=act, behaviour=behaviour, needs=needs, hope=hope))
        elif triple:
            forecasts.append(_by_triple(triple, act))
        else:
            forecasts.append(Forecast(act=act, why="no rule is about such a thing"))
    return forecasts


def _by_triple(triple: Triple, act: str) -> Forecast:
    verdict = "may work" if triple.probability is None else "mostly works"
    if triple.probability is not None and triple.probability <= LIKELY:
        verdict = "mostly fails"
    return Forecast(
        act=act,
        behaviour=triple.behaviour,
        probability=triple.probability,
        why=f"that {verdict} for {peis.spelled(triple.cue)}",
        cue=triple.cue,
        outcome=triple.outcome,
        episodes=triple.episodes,
        is_learned=triple.is_learned,
    )


def by_limits(can: Mapping[str, Conditions], thing: Channels) -> list[Forecast]:
    """Return what hand-written limits say: for each act, the conditions that a thing must meet."""
    return [_by_limit(act, limits, thing) for act, limits in can.items()]


def _by_limit(act: str, limits: Conditions, thing: Channels) -> Forecast:
    forecast = Forecast(act=act, cue=limits, is_limit=True, needs=[name for name in limits if name not in thing])
    try:
        failure = peis.unmet({name: test for name, test in limits.items() if name in thing}, thing)
    except peis.Invalid:
        forecast.why = "its limits make no sense"
        return forecast
    if failure:
        forecast.probability, forecast.why = 0, f"its {failure}"
    elif forecast.needs:
        forecast.why = f"it has no `{forecast.needs[0]}`"
    else:
        forecast.probability = 1
    return forecast


def best(forecasts: Iterable[Forecast], act: str) -> Forecast | None:
    """Return the forecast to go by. Where predictors differ on a behaviour, the one with most episodes counts."""
    own = [each for each in forecasts if each.act == act]
    if veto := next((each for each in own if each.is_limit and each.probability == 0), None):
        return veto
    weakest_first = sorted(own, key=lambda each: (each.probability is not None, not each.needs, each.episodes))
    tried = {each.behaviour: each for each in weakest_first if each.behaviour}.values()
    judged = [each for each in own if not (each.behaviour or each.is_limit) and each.probability is not None]
    if judged and all(each.probability is None for each in tried):
        return max(judged, key=_promise)
    return max(tried or own, key=_promise, default=None)


def _promise(forecast: Forecast) -> tuple[float, bool, float]:
    """One that is unknown comes before one that is unlikely."""
    return LIKELY if forecast.probability is None else forecast.probability, not forecast.needs, forecast.hope


def doubt_about(forecasts: Iterable[Forecast], act: str, behaviour: str) -> str | None:
    """Say why a behaviour is worth trying, unless some predictor is sure what it would do."""
    own = [each for each in forecasts if each.act == act and each.behaviour in (behaviour, "")]
    if any(each.probability == 0 for each in own if each.is_limit):
        return None
    own = [each for each in own if each.behaviour]
    if any(each.probability is not None and not each.doubt for each in own):
        return None
    return next((each.doubt for each in own if each.doubt), "it has tried too few like it")
