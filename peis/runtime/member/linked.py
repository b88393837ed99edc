"""The inputs of a program that is no component."""

from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from peis.runtime.member.subscription import Arrivals, Subscription, Tuple
from peis.runtime.system import LINK, LISTENING

if TYPE_CHECKING:
    from peis.runtime.member.member import Member


async def linked_values(me: "Member", key: str) -> AsyncGenerator[Tuple, None]:
    bell = Arrivals()
    bell.note_reader()
    me.arrivals.add(bell)
    links = me.view(f"{me.name}/{LINK}/{key}/**", type=str).open(bell.ring)
    sources: dict[str, Subscription] = {}
    seen = -1
    try:
        while True:
            if links.version != seen:
                seen, linked = links.version, set(links.values())
                gone = [sources.pop(address) for address in sorted(sources.keys() - linked)]
                unread = [update for each in gone for update in iter(each.take, None) if update.is_event]
                for each in gone:
                    each.close()
                sources |= {
                    address: me.subscribe(address).open(bell.ring) for address in sorted(linked - sources.keys())
                }
                for each in sources.values():
                    await each.synced()
                if sources:
                    me.put(f"{LISTENING}/{key}", True)
                for event in unread:
                    yield event
            elif not (updates := [update for each in sources.values() if (update := each.take())]):
                await bell.wait()
            else:
                for update in updates:
                    if update.is_state or update.is_event:
                        yield update
    finally:
        me.arrivals.discard(bell)
        links.close()
        for each in sources.values():
            each.close()
