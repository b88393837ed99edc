"""`include` and `exclude`: which of Home Assistant's devices and entities join."""

import logging

from peis_devices.retype import is_named


class Selection:
    def __init__(self, include: list[str], exclude: list[str], log: logging.Logger) -> None:
        self._lists = {"include": include, "exclude": exclude}
        self._log = log
        self._used: set[str] = set()

    def wants(self, device: str, entity: str) -> bool:
        included, excluded = (
            [each for each in patterns if is_named(each, device) or is_named(each, entity)]
            for patterns in self._lists.values()
        )
        self._used.update(included, excluded)
        return bool(included or not self._lists["include"]) and not excluded

    def name_unused(self) -> None:
        """Say once which entries have fitted nothing, as a misspelt one may let a lock in."""
        for setting, patterns in self._lists.items():
            for each in patterns:
                if each not in self._used:
                    self._used.add(each)
                    self._log.warning('%s: no device or entity is named "%s" yet', setting, each)
