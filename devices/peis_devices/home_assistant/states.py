"""The states of Home Assistant's entities, kept up to date from the differences that it sends."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct, field

UNAVAILABLE, UNKNOWN = "unavailable", "unknown"

# The attributes that say what an entity is, and not what it does now.
_DESCRIBING = """
    friendly_name device_class state_class unit_of_measurement temperature_unit supported_features code_format
    min max step minimum maximum options min_temp max_temp target_temp_step min_humidity max_humidity
    target_humidity_step percentage_step supported_color_modes min_color_temp_kelvin max_color_temp_kelvin effect_list
    hvac_modes fan_modes preset_modes swing_modes swing_horizontal_modes available_modes operation_list fan_speed_list
    entity_id group_entities is_hue_group has_date has_time
"""
# These are there only while they have a value, so one that has been seen stays.
_OCCASIONAL = """
    current_temperature current_humidity current_position current_tilt_position hvac_action action battery_level
"""
DESCRIBING, OCCASIONAL = frozenset(_DESCRIBING.split()), frozenset(_OCCASIONAL.split())


class State(NamedTuple):
    state: str = UNAVAILABLE
    attributes: dict[str, Any] = {}
    changed: float = 0  # when `state` last did, by Home Assistant's clock
    description: dict[str, Any] = {}  # as it was when the entity was last available

    @property
    def is_available(self) -> bool:
        return self.state != UNAVAILABLE


class _Added(Struct):
    s: str | None = None
    a: dict[str, Any] = {}
    lc: float | None = None


class _Removed(Struct):
    a: list[str] = []


class _Change(Struct):
    added: _Added = field(name="+", default_factory=_Added)
    removed: _Removed = field(name="-", default_factory=_Removed)


class News(Struct):
    added: dict[str, _Added] = field(name="a", default={})
    changed: dict[str, _Change] = field(name="c", default={})
    removed: list[str] = field(name="r", default=[])


class States(dict[str, State]):
    def take(self, news: News) -> Iterator[tuple[str, State | None]]:
        """Yield each entity that the news is about, with its state before."""
        for entity, added in news.added.items():
            yield entity, self._become(entity, added, added.a)
        for entity, change in news.changed.items():
            if old := self.get(entity):
                kept = {name: value for name, value in old.attributes.items() if name not in change.removed.a}
                yield entity, self._become(entity, change.added, kept | change.added.a)
        for entity in news.removed:
            yield entity, self.pop(entity, None)

    def _become(self, entity: str, added: _Added, attributes: dict[str, Any]) -> State | None:
        before = self.get(entity)
        old = before or State()
        state = old.state if added.s is None else added.s
        description = {name: attributes[name] for name in DESCRIBING.intersection(attributes)}
        description |= dict.fromkeys(OCCASIONAL & (attributes.keys() | old.description.keys()), True)
        if attributes.get("mode") == "password":
            description["is_secret"] = True
        if state == UNAVAILABLE:
            description = old.description | description
        self[entity] = State(state, attributes, added.lc or old.changed, description)
        return before

    def doubt(self) -> None:
        """The connection is gone, and anything may change before the next one."""
        self.update({entity: State(description=old.description) for entity, old in self.items()})
