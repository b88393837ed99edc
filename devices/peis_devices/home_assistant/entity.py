"""What one entity says of itself, and how that becomes services and features."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from peis_devices.home_assistant.features import EntityFeature, Service
from peis_devices.smart_home.platforms import Hints, driven, typed

Features = Iterator[EntityFeature]


@dataclass
class Entity:
    id: str
    hints: Hints
    description: Mapping[str, Any]
    degrees: str  # the home's unit of temperature

    @property
    def domain(self) -> str:
        return self.id.partition(".")[0]

    def can(self, bit: int) -> bool:
        """Test one of the bits of `supported_features`, whose meanings are each domain's own."""
        return bool(int(self.number("supported_features") or 0) & bit)

    def number(self, name: str) -> float | None:
        value = self.description.get(name)
        return value if isinstance(value, int | float) and math.isfinite(value) else None

    def choices(self, name: str) -> tuple[str, ...]:
        listed = self.description.get(name)
        return tuple(map(str, listed)) if isinstance(listed, list) else ()

    def service(self, name: str, *shown: str, bit: int | None = None, **more: Any) -> Service | None:
        return Service(f"{self.domain}.{name}", shown=shown, **more) if bit is None or self.can(bit) else None

    def feature(self, fields: Mapping[str, Any], **more: Any) -> EntityFeature:
        return EntityFeature(**{**fields, "key": self.id, **more})

    def whole(self, platform: str, orders: Mapping[str, Service | None] = {}, **more: Any) -> EntityFeature:
        return self.feature(typed(platform, self.id) | driven(platform, orders), **more)

    def part(self, platform: str, name: str, attribute: str, command: Service | None = None, **more: Any) -> Features:
        """Yield it if it can be set, or the entity has reported it."""
        if command or attribute in self.description:
            yield EntityFeature(attribute=attribute, command=command, **typed(platform, self.id, name) | more)

    def mode(self, platform: str, name: str, options: str, bit: int, service: str | None = None) -> Features:
        if choices := self.choices(options):
            command = self.service(service or f"set_{name}", bit=bit, field=name)
            yield from self.part(platform, name, name, command, choices=choices)

    def power(self, on: int | None = None, off: int | None = None) -> dict[str, Service | None]:
        return {"turn_on": self.service("turn_on", "on", bit=on), "turn_off": self.service("turn_off", "off", bit=off)}
