"""Keeps episodes, and shares the triples that were learned from them or written by hand."""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

import peis
from peis_components.acting import curiosity, repository
from peis_components.acting.triples import Conditions, Repository, Triple
from peis_components.episodes import Episode, Stage, as_channels

FORMAT = 1
_SAVED = "@experience"
_PAGE = 50  # episodes in one saved tuple, so that saving one costs the same however many there are
_MOST = 10_000


class Experience(peis.Component):
    acts: dict[str, Conditions] = {}
    triples: list[Triple] = []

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
                raise peis.Invalid(
                    f"a triple of {each.behaviour} needs an `outcome`, or an `act` that `acts` describes"
                )
        self._one_at_a_time = asyncio.Lock()
        self._episodes: list[Episode] | None = None

    async def run(self) -> None:
        async with self._one_at_a_time:
            await self._share()
        async for t in self.episode:
            try:
                await self.record(msgspec.convert(t.value, Episode))
            except (msgspec.ValidationError, peis.Refused) as error:
                self.log.warning("skipping an episode of %s: %s", t.address, error)

    def _learn(self, episodes: Sequence[Episode]) -> Repository:
        return repository.learn(episodes, self.acts, self.triples)

    async def _share(self) -> None:
        self.repository.put(msgspec.to_builtins(await self.blocking(self._learn, list(await self._recall()))))

    async def _pages(self) -> list[peis.Tuple]:
        return sorted(await self.me.find(f"{self.name}/{_SAVED}/*"), key=lambda t: int(t.key.rpartition("/")[2]))

    async def _recall(self) -> list[Episode]:
        if self._episodes is None:
            pages = await self._pages()
            if (newest := max((t.value["format"] for t in pages), default=0)) > FORMAT:
                raise peis.Error(f"its episodes have format {newest}. Upgrade peis.")
            self._episodes = [each for t in pages for each in msgspec.convert(t.value["episodes"], list[Episode])]
        return self._episodes

    @peis.action
    async def record(self, episode: Episode) -> None:
        """Save an episode, and learn from it. One with a stream and number that it has already is ignored."""
        try:
            stages = [Stage(each.action, as_channels(each.seen, "seen_")) for each in episode.stages]
            cue, effect = as_channels(episode.object, "in_"), as_channels(episode.effect, "out_")
        except ValueError as error:
            raise peis.Refused(str(error)) from None
        async with self._one_at_a_time:
            episodes = await self._recall()
            if any((each.stream, each.number) == (episode.stream, episode.number) for each in episodes):
                return
            if len(episodes) >= _MOST:
                raise peis.Refused(f"it has {_MOST:,} episodes, which is the most. `forget` makes room.")
            page = len(episodes) // _PAGE
            episodes, self._episodes = [*episodes, replace(episode, object=cue, effect=effect, stages=stages)], None
            await self.me.save(
                f"{_SAVED}/{page}", {"format": FORMAT, "episodes": msgspec.to_builtins(episodes[page * _PAGE :])}
            )
            self._episodes = episodes
            await self._share()

    @peis.action
    async def forget(self) -> None:
        """Discard every episode, and so all that was learned."""
        async with self._one_at_a_time:
            self._episodes = None
            for t in reversed(await self._pages()):
                self.me.delete(t.key)
            await self._share()

    @peis.action
    async def episodes(self) -> list[dict[str, Any]]:
        """Return each as a row: its channels, `action`, `agent` and `body`, and whether it made each act."""
        return [
            each.object
            | each.effect
            | {"action": each.action, "agent": each.agent, "body": each.body}
            | {act: not peis.unmet(outcome, each.effect) for act, outcome in self.acts.items()}
            for each in await self._recall()
        ]

    @peis.action
    async def doubt(self, body: str, behaviour: str, features: dict[str, float | bool | str]) -> str | None:
        """Say why it is unsure which act a behaviour would make of an object, if it is."""
        own = [each for each in await self._recall() if (each.body, each.action) == (body, behaviour)]
        outcomes = [repository.act_of(each, self.acts) for each in own]
        return await self.blocking(curiosity.doubt, [each.object for each in own], outcomes, features)
