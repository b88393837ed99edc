"""Keeps episodes, has each of its methods learn from them, and answers for those methods as one predictor."""

import asyncio
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

import peis
from peis_components import learning
from peis_components.affordances import online, repository
from peis_components.affordances.episodes import Channels, Episode, Stage, as_channels, is_numbered, named
from peis_components.affordances.mining import FEWEST
from peis_components.affordances.online import Learned, Online
from peis_components.affordances.predictor import Forecast, Predictor, Question
from peis_components.affordances.rules import Rules, check_minable
from peis_components.affordances.store import MOST, WIDEST, EpisodeStore
from peis_components.affordances.triples import Conditions, Triple

_BODY = "robot"
_SAVED = "@learned"
_SHOWN = "@models"  # a saved copy of the output, which stays while it does not run

Methods = Annotated[list[Literal["rules", "default", "paper"]], Meta(min_length=1)]
Receipt = dict[str, Any]


class Experience(Predictor):
    methods: Methods = ["rules"]
    acts: dict[str, Conditions] = {}
    body: str | None = None  # with none, and no `model`, its models learn from every body
    frozen: bool = False
    # Of `rules`
    triples: list[Triple] = []
    # Of `default` and `paper`
    model: Path | None = None
    action: str = "push"  # of a model whose file names none
    classes: Annotated[int, Meta(ge=1, le=100)] | None = None
    steps: Annotated[int, Meta(ge=2)] = 280
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0

    def setup(self) -> None:
        self._online_methods: list[online.Method] = [each for each in self.methods if each != "rules"]
        self._check_settings()
        self._body = self.body or _BODY
        self._repository = self.add("repository", peis.Output("Triples")) if "rules" in self.methods else None
        self._add_ports()
        self._one_at_a_time = asyncio.Lock()
        self._store: EpisodeStore | None = None
        self._rules: Rules | None = None
        self._online: Online | None = None
        self._is_running = False
        self._is_full = False
        self._strangers: set[str] = set()

    def _check_settings(self) -> None:
        for act, outcome in self.acts.items():
            self.ontology.check(act)
            peis.unmet(outcome, {})
            if not outcome:
                raise peis.Invalid(f"say which outcome makes the act {act}, as in {{rise: {{above: 0.1}}}}")
        for each in self.triples:
            peis.unmet(each.cue, {})
            peis.unmet(each.outcome, {})
            if not (each.act in self.acts or (each.act is None and each.outcome)):
                needed = "an `outcome`, or an `act` that `acts` describes"
                raise peis.Invalid(f"a triple of {each.behaviour} needs {needed}")
        if self.triples and "rules" not in self.methods:
            raise peis.Invalid("`triples` are for the method `rules`. Add that to `methods`.")
        if self.model and not self._online_methods:
            raise peis.Invalid("a `model` is for the method `default` or `paper`. Add one to `methods`.")

    def _add_ports(self) -> None:
        self.episode = self.add("episode", peis.Input("Episode", optional=True))
        self._models = self.add("models", peis.Output("Affordances")) if self._online_methods else None

    async def run(self) -> None:
        self._is_running = True
        try:
            async with self._one_at_a_time:
                await self._share()
            async for port, t in self.updates():
                await self._take(port, t)
        finally:
            self._is_running = False

    async def _take(self, port: peis.Input, first: peis.Tuple) -> list[Receipt]:
        episodes = []
        for t in (first, *iter(port.take, None)):  # a replay brings them faster than each can be learned
            try:
                episodes.append(msgspec.convert(t.value, Episode))
            except msgspec.ValidationError as error:
                self.log.warning("skipping an episode of %s: %s", t.address, error)
        receipts = await self._add(episodes, may_be_resent=True)
        for each in receipts:
            if "problem" in each and not self.frozen:
                self.log.warning("skipping episode %d: %s", each["number"], each["problem"])
        return receipts

    # What it keeps

    @property
    def _episodes(self) -> EpisodeStore:
        self._store = self._store or EpisodeStore(self.me)
        return self._store

    async def _recall(self) -> Online | None:
        """Return the online models, if it has such a method. Hold the lock."""
        if self._online_methods and self._online is None:
            found = [] if self._is_file_alone else await self.me.find(f"{self.name}/{_SAVED}")
            if found and found[0].value["format"] > online.FORMAT:
                raise peis.Error(f"what it learned has format {found[0].value['format']}. Upgrade peis.")
            learned = msgspec.convert(found[0].value, Learned) if found else Learned()
            self._online = await self.blocking(self._restored, learned, await self._lessons())
        return self._online

    @property
    def _is_file_alone(self) -> bool:
        """What it learned before then stays saved, for when it thaws."""
        return self.frozen and self.model is not None

    async def _lessons(self) -> list[Episode]:
        return [] if self._is_file_alone else await self._episodes.episodes()

    def _restored(self, learned: Learned, stored: list[Episode]) -> Online:
        blanks = {
            each: learning.AffordanceModel(each, self.classes, n_steps=self.steps, random_state=self.seed)
            for each in self._online_methods
        }
        models = Online(learned, blanks, self._body, is_for_all=not (self.body or self.model))
        if self.model:
            try:
                replaced = models.start_from(self.model.read_bytes(), self.action)
            except (OSError, ValueError) as error:
                raise peis.Refused(f"it cannot start from the model {self.model}: {error}") from None
            if replaced:
                self.log.warning("%s is new, and replaces what was learned of %s", self.model, ", ".join(replaced))
        models.catch_up(stored)
        return models

    async def _add(self, episodes: list[Episode], may_be_resent: bool = False) -> list[Receipt]:
        """Return a receipt for each, once it is saved and learned, or has a problem."""
        receipts = {(each.stream, each.number): Receipt(stream=each.stream, number=each.number) for each in episodes}
        if self.frozen:
            return [each | {"problem": "it is frozen"} for each in receipts.values()]
        async with self._one_at_a_time:
            stored, kept, has_learned = await self._episodes.episodes(), [], False
            models = await self._recall()
            self._online = None  # until it is on disk: if we are cut short, what is saved is what we know
            for episode in await self._episodes.unknown(episodes):
                receipt = receipts[episode.stream, episode.number]
                try:
                    episode = self._checked(episode, stored)
                    is_narrow = max(len(episode.object), len(episode.effect)) <= WIDEST
                    if self._repository:
                        kept.append(episode)
                    # The store tells a repeat only of what it keeps. An explorer also resends one that was forgotten.
                    goes_by_number = may_be_resent or not is_narrow or len(stored) >= MOST
                    if not models or (goes_by_number and models.has_had(episode)):
                        continue
                    if models.takes(episode):
                        receipt["class"] = await self.blocking(models.learn, episode)
                        has_learned = True
                    elif not is_narrow:
                        raise ValueError(f"it is of another body, and has over {WIDEST} channels")
                    if is_narrow and not self._repository:
                        kept.append(episode)
                except ValueError as error:
                    receipt["problem"] = str(error)
            await self._keep(kept, receipts)
            if models and (kept or has_learned):
                await self._save(models)
            self._online = models
            if kept or has_learned:
                await self._share()
        return list(receipts.values())

    def _checked(self, episode: Episode, stored: list[Episode]) -> Episode:
        """Rules that are about numbered channels go on getting those, though the row now comes with names."""
        earlier = next((each for each in stored if each.action == episode.action), None)
        outcomes = self.acts.values()
        if self._repository and ((earlier and is_numbered(earlier.effect)) or any(map(is_numbered, outcomes))):
            episode = replace(episode, object_terms=None, effect_terms=None)
        episode = replace(
            episode,
            body=episode.body or episode.agent or self._body,
            object=as_channels(named(episode.object, episode.object_terms), "in_"),
            effect=as_channels(named(episode.effect, episode.effect_terms), "out_"),
            stages=[Stage(each.action, as_channels(each.seen, "seen_")) for each in episode.stages],
        )
        if self._repository:
            check_minable(episode, self.acts)
        return episode

    async def _keep(self, episodes: list[Episode], receipts: dict[tuple[str, int], Receipt]) -> None:
        try:
            await self._episodes.add(episodes)
        except peis.Refused as error:
            if not self._is_full:
                self.log.warning("%s", error)
            self._is_full = True
            for each in await self._episodes.unknown(episodes):
                if "class" not in (receipt := receipts[each.stream, each.number]):  # a model needs no room
                    receipt["problem"] = str(error)

    async def _save(self, models: Online) -> None:
        models.mark_taken(await self._episodes.episodes())
        await self.me.save(_SAVED, models.learned)

    async def _share(self) -> None:
        """Show what it now knows. Hold the lock."""
        learns = {"learns": not self.frozen}
        if self._repository:
            episodes = await self._episodes.episodes()
            self._rules = await self.blocking(Rules, episodes, self.acts, self.triples)
            if self._is_running:
                self._repository.put(msgspec.to_builtins(self._rules.repository) | learns)
        models = await self._recall()
        if self._models:
            shown = {"format": 1, "models": await self.blocking(models.views) if models else []}
            if self._is_running:
                self._models.put(shown)
            try:
                await self.me.save(_SHOWN, shown)
            except peis.Error:  # which is no reason to stop predicting
                self.me.put(_SHOWN, shown)
        if self._is_running:
            self.predictor.put(learns)
        self.me.put("tries", len(await self._episodes.episodes()))  # for a task's `until`
        await self._warn_of_unmeasured(models)

    async def _warn_of_unmeasured(self, models: Online | None) -> None:
        effects = [each.effect.keys() for each in await self._episodes.episodes()]
        known = [{*each.effects.names} for each in models.model.values()] if models else []
        for act, outcome in self.acts.items():
            is_time = len(effects) >= FEWEST or self.model
            if is_time and not any(outcome.keys() <= each for each in (*effects, *known)) and not is_numbered(outcome):
                self.log.warning("%s cannot be learned: no episode's effect has %s", act, " and ".join(outcome))

    # What it is asked

    async def answer(self, things: list[Channels], question: Question) -> list[list[Forecast]]:
        """For each behaviour, the first of its methods that knows answers."""
        if self._repository and not self._rules:  # it has not run yet
            async with self._one_at_a_time:
                await self._share()
        body, rules = question.body or self._body, self._rules
        by_rules: list[list[Forecast]] = [[] for _ in things]
        by_models: list[list[Forecast]] = [[] for _ in things]
        if rules:
            by_rules = await self.blocking(lambda: [rules.foresee(each, body, question) for each in things])
        if self._online_methods:
            async with self._one_at_a_time:
                if models := await self._recall():
                    outcomes = self.acts | question.goals
                    by_models = await self.blocking(models.foresee, things, body, outcomes, await self._lessons())
                    if not any(by_models):
                        self._mention_a_stranger(models, body)
        in_order = (by_rules, by_models) if self.methods[0] == "rules" else (by_models, by_rules)
        return [_first_that_knows([*first, *second]) for first, second in zip(*in_order, strict=True)]

    def _mention_a_stranger(self, models: Online, body: str) -> None:
        if models.model and body not in self._strangers and not any(models.is_for(each, body) for each in models.model):
            self.log.info('it has no model for the body "%s". If that is its own, say so with `body`.', body)
            self._strangers.add(body)

    @peis.action
    async def record(self, episode: Episode) -> None:
        """Save an episode, and learn from it. One with a stream and number that it has already is ignored."""
        [receipt] = await self._add([episode])
        if "problem" in receipt:
            raise peis.Refused(receipt["problem"])

    @peis.action
    async def forget(self, action: str | None = None) -> None:
        """Discard the episodes of one action, or all, and so what was learned from them."""
        if self.frozen:
            raise peis.Refused("it is frozen")
        async with self._one_at_a_time:
            models, self._online = await self._recall(), None
            await self._episodes.forget(action)
            if models:
                models.forget(action)
                await self._save(models)
            self._is_full = False
            await self._share()

    @peis.action(safe=True)
    async def episodes(self, where: Conditions | None = None, channels: list[str] | None = None) -> list[Channels]:
        """Return each as a row: its channels, `action`, `agent` and `body`, and whether it made each act."""
        rows = [repository.as_row(each, self.acts) for each in await self._episodes.episodes()]
        rows = [row for row in rows if not peis.unmet(where or {}, row)]
        known = {name for row in rows for name in row}
        for name in channels or ():
            if rows and name not in known:
                raise peis.Refused(f'no episode has "{name}". They have: {", ".join(sorted(known))}.')
        return [{name: row[name] for name in channels or row if name in row} for row in rows]

    @peis.action
    async def export(self, file: str) -> str:
        """Write its model to an .npz file on its own host, and return the whole path. It replaces only a model."""
        async with self._one_at_a_time:
            models = await self._recall()
            if not (models and models.model):
                raise peis.Refused("it has no model to export. The methods `default` and `paper` learn one.")
            path = await self.blocking(online.export, models.model, Path(file))
            if self.model and path == self.model.resolve() and not self.frozen:  # it is no new file to start from
                models.learned.origin = online.digest(await self.blocking(path.read_bytes))
                await self._save(models)
        return str(path)


def _first_that_knows(forecasts: list[Forecast]) -> list[Forecast]:
    chosen: dict[tuple[str, str], Forecast] = {}
    for each in sorted(forecasts, key=lambda each: (each.probability is None, bool(each.needs))):
        chosen.setdefault((each.act, each.behaviour), each)
    return list(chosen.values())
