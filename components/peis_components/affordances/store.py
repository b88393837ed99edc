"""The episodes that a component keeps, in its saved tuples."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

import peis
from peis_components.affordances.episodes import Episode

FORMAT = 1
MOST = 10_000
WIDEST = 200  # channels of an object, or of an effect, that are worth keeping
_SAVED = "@experience"
_PAGE = 50  # episodes in one saved tuple, so that saving one costs the same however many there are


class EpisodeStore:
    """Its stream and number tell an episode from a repeat. Make one change at a time."""

    def __init__(self, me: peis.Member) -> None:
        self._me = me
        self._kept: dict[tuple[str, int], Episode] | None = None

    async def episodes(self) -> list[Episode]:
        """Return all of them, the oldest first."""
        return list((await self._recall()).values())

    async def unknown(self, episodes: Iterable[Episode]) -> list[Episode]:
        """Return those that it lacks, each once."""
        kept = await self._recall()
        return [each for key, each in _by_key(episodes).items() if key not in kept]

    async def add(self, episodes: Iterable[Episode]) -> None:
        """Save those that it lacks. Raise `Refused` if there was no room for them all."""
        kept, new = await self._recall(), await self.unknown(episodes)
        new = [replace(each, object_terms=None, effect_terms=None, picture=None) for each in new]
        room = MOST - len(kept)
        if new[:room]:
            await self._save(kept | _by_key(new[:room]), start=len(kept))
        if len(new) > room:
            raise peis.Refused(f"it has {MOST:,} episodes, which is the most. `forget` makes room.")

    async def forget(self, action: str | None = None) -> None:
        """Discard the episodes of one action, or all."""
        await self.keep([] if action is None else [each for each in await self.episodes() if each.action != action])

    async def keep(self, rest: list[Episode]) -> None:
        """Discard all but these."""
        await self._save(_by_key(rest), start=0)
        for t in reversed(await self._pages()):
            if _number(t) * _PAGE >= len(rest):
                self._me.delete(t.key)

    async def _save(self, kept: dict[tuple[str, int], Episode], start: int) -> None:
        self._kept = None  # until it is on disk: if we are cut short, what is saved is what we know
        episodes = list(kept.values())
        for first in range(start // _PAGE * _PAGE, len(episodes), _PAGE):
            page = {"format": FORMAT, "episodes": msgspec.to_builtins(episodes[first : first + _PAGE])}
            await self._me.save(f"{_SAVED}/{first // _PAGE}", page)
        self._kept = kept

    async def _pages(self) -> list[peis.Tuple]:
        return sorted(await self._me.find(f"{self._me.name}/{_SAVED}/*"), key=_number)

    async def _recall(self) -> dict[tuple[str, int], Episode]:
        if self._kept is None:
            pages = await self._pages()
            newest = max((t.value["format"] for t in pages), default=0)
            if newest > FORMAT:
                raise peis.Error(f"its episodes have format {newest}. Upgrade peis.")
            self._kept = _by_key(each for t in pages for each in msgspec.convert(t.value["episodes"], list[Episode]))
        return self._kept


def _number(page: peis.Tuple) -> int:
    return int(page.key.rpartition("/")[2])


def _by_key(episodes: Iterable[Episode]) -> dict[tuple[str, int], Episode]:
    return {(each.stream, each.number): each for each in episodes}
