"""Tells of the entries in a bridge's settings that name no device, as after a slip or a renaming."""

from collections.abc import Iterable, Mapping

import peis
from peis_devices.retype import is_named


class Strays:
    def __init__(self, bridge: peis.Component, settings: Mapping[str, Iterable[str | tuple[str, str]]]) -> None:
        """An entry that is a pair may have the name on either side."""
        self._bridge = bridge
        self._entries = [
            (setting, (each,) if isinstance(each, str) else each) for setting in settings for each in settings[setting]
        ]
        self._fitted: dict[int, bool] = {}  # at the last look

    def tell(self, names: Iterable[str]) -> None:
        """Name each entry that fits none of these, once."""
        if not self._entries:
            return
        known = set(names)
        known |= {peis.escape(each) for each in known}
        folded: dict[str, str] = {}
        for number, (setting, sides) in enumerate(self._entries):
            fits, fitted = any(_fits(each, known) for each in sides), self._fitted.get(number)
            self._fitted[number] = fits
            if fits or fitted is False:
                continue
            folded = folded or _by_slip(known)
            meant = next((folded[each.casefold()] for each in sides if each.casefold() in folded), None)
            self._bridge.log.warning(
                "%s: no device or entity is named %s %s.%s",
                setting,
                " or ".join(f'"{each}"' for each in sides),
                "any more" if fitted else "yet",
                f' Did you mean "{meant}"?' if meant else "",
            )


def _fits(pattern: str, names: set[str]) -> bool:
    return any(is_named(pattern, each) for each in names) if "*" in pattern else pattern in names


def _by_slip(names: set[str]) -> dict[str, str]:
    """The usual slips are a letter's case, and a domain such as `lock` for all of its entities."""
    domains = {each.partition(".")[0] for each in names if "." in each}
    return {each: f"{each}.*" for each in domains} | {each.casefold(): each for each in sorted(names)}
