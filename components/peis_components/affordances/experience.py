"""Keeps episodes, and shares the triples that were learned from them or written by hand."""

import asyncio
from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

import peis
from peis_components.affordances import curiosity, repository
from peis_components.affordances.episodes import Channels, Episode, Stage, as_channels
from peis_components.affordances.mining import FEWEST
from peis_components.affordances.triples import Conditions, Repository, Triple

FORMAT = 1
_SAVED = "@experience"
_PAGE = 50  # episodes in one saved tuple, so that saving one costs the same however many there are
_MOST = 10_000


class Experience(peis.Component):
    acts: dict[str, Conditions] = {}
    triples: list[Triple] = []
    body: str = "robot"

    episode = peis.Input("Episode", optional=True)
    repository = peis.Output("Triples")

    def setup(self) -> None:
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
        self._one_at_a_time = asyncio.Lock()
        self._episodes: list[Episode] | None = None

    async def run(self) -> None:
        async with self._one_at_a_time:
            await self._share()
        async for first in self.episode:
            episodes = []
            for t in (first, *iter(self.episode.take, None)):  # a replay brings them faster than each can be learned
                try:
                    episodes.append(self._checked(msgspec.convert(t.value, Episode)))
                except (msgspec.ValidationError, peis.Refused) as error:
                    self.log.warning("skipping an episode of %s: %s", t.address, error)
            try:
                await self._add(episodes)
            except peis.Refused as error:
                self.log.warning("%s", error)

    def _learn(self, episodes: Sequence[Episode]) -> Repository:
        return repository.learn(episodes, self.acts, self.triples)

    async def _share(self) -> None:
        episodes = await self._recall()
        self.repository.put(msgspec.to_builtins(await self.blocking(self._learn, episodes)))
        for act, outcome in self.acts.items():
            if len(episodes) >= FEWEST and not any(each.effect.keys() >= outcome.keys() for each in episodes):
                self.log.warning("%s cannot be learned: no episode's effect has %s", act, " and ".join(outcome))

    async def _pages(self) -> list[peis.Tuple]:
        return sorted(await self.me.find(f"{self.name}/{_SAVED}/*"), key=lambda t: int(t.key.rpartition("/")[2]))

    async def _recall(self) -> list[Episode]:
        if self._episodes is None:
            pages = await self._pages()
            newest = max((t.value["format"] for t in pages), default=0)
            if newest > FORMAT:
                raise peis.Error(f"its episodes have format {newest}. Upgrade peis.")
            self._episodes = [each for t in pages for each in msgspec.convert(t.value["episodes"], list[Episode])]
        return self._episodes

    @peis.action
    async def record(self, episode: Episode) -> None:
        """Save an episode, and learn from it. One with a stream and number that it has already is ignored."""
        await self._add([self._checked(episode)])

    def _checked(self, episode: Episode) -> Episode:
        try:
            stages = [Stage(each.action, as_channels(each.seen, "seen_")) for each in episode.stages]
            cue, effect = as_channels(episode.object, "in_"), as_channels(episode.effect, "out_")
        except ValueError as error:
            raise peis.Refused(str(error)) from None
        names = Counter([*cue, *effect, *self.acts, "action", "agent", "body"])
        for name, count in names.items():
            if count > 1:
                raise peis.Refused(f'"{name}" would mean two things. Give each channel a name of its own.')
        body = episode.body or episode.agent or self.body
        return replace(episode, object=cue, effect=effect, stages=stages, body=body)

    async def _add(self, new: list[Episode]) -> None:
        async with self._one_at_a_time:
            before = await self._recall()
            known = {(each.stream, each.number) for each in before}
            added = {(each.stream, each.number): each for each in new if (each.stream, each.number) not in known}
            episodes = [*before, *added.values()][:_MOST]
            if len(episodes) > len(before):
                self._episodes = None  # until it is on disk
                for start in range(len(before) // _PAGE * _PAGE, len(episodes), _PAGE):
                    page = {"format": FORMAT, "episodes": msgspec.to_builtins(episodes[start : start + _PAGE])}
                    await self.me.save(f"{_SAVED}/{start // _PAGE}", page)
                self._episodes = episodes
                await self._share()
            if len(before) + len(added) > _MOST:
                raise peis.Refused(f"it has {_MOST:,} episodes, which is the most. `forget` makes room.")

    @peis.action
    async def forget(self) -> None:
        """Discard every episode, and so all that was learned."""
        async with self._one_at_a_time:
            self._episodes = None
            for t in reversed(await self._pages()):
                self.me.delete(t.key)
            await self._share()

    @peis.action
    async def episodes(self, where: Conditions | None = None, channels: list[str] | None = None) -> list[Channels]:
        """Return each as a row: its channels, `action`, `agent` and `body`, and whether it made each act."""
        rows = []
        known: set[str] = set()
        for each in await self._recall():
            made = {act: repository.made(each, outcome) for act, outcome in self.acts.items()}
            row = each.object | each.effect | {"action": each.action, "agent": each.agent, "body": each.body}
            row |= {act: has for act, has in made.items() if has is not None}
            if not peis.unmet(where or {}, row):
                known |= row.keys()
                rows.append({name: row[name] for name in channels or row if name in row})
        for name in channels or ():
            if rows and name not in known:
                raise peis.Refused(f'no episode has "{name}". They have: {", ".join(sorted(known))}.')
        return rows

    @peis.action
    async def doubt(self, body: str, behaviour: str, features: dict[str, float | bool | str]) -> str | None:
        """Say why it is unsure which act a behaviour would make of an object, if it is."""
        own = [each for each in await self._recall() if (each.body, each.action) == (body, behaviour)]
        outcomes = [tuple(repository.made(each, outcome) for outcome in self.acts.values()) for each in own]
        return await self.blocking(curiosity.doubt, [each.object for each in own], outcomes, features)
