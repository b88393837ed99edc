"""What Valetudo publishes of a vacuum beside its announcements."""

import re

from msgspec.structs import replace

from peis_devices.mqtt.features import AnnouncedDevice, MqttFeature, TopicField

_STATE = re.compile(r"(.+)/hass/[^/]+/state")
_FLAGS = "flag", "detail"  # the second is its earlier name


def with_flag(device: AnnouncedDevice) -> AnnouncedDevice:
    """Add the flag that says `resumable` while a robot is docked in mid-job. Not every version announces it."""
    for vacuum in (each for each in device.features if each.type == "VacuumState" and each.sources):
        if found := _STATE.fullmatch(vacuum.sources[0].topic):
            sources = tuple(TopicField(f"{found[1]}/StatusStateAttribute/{each}") for each in _FLAGS)
            flag = MqttFeature(f"{vacuum.key}/flag", "Text", "text", sources=sources, availability=vacuum.availability)
            return replace(device, features=(*device.features, replace(flag, origin=vacuum.origin, part="flag")))
    return device
