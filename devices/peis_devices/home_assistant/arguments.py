"""What actions take, as signatures. The names are those of Home Assistant's services, and the same as by MQTT."""

from typing import Any

from peis_devices.smart_home.platforms import Flash, Seconds, Volume, WholeSeconds


def fading(transition: Seconds | None = None, flash: Flash | None = None) -> None: ...


def sounding(
    tone: str | int | None = None, duration: WholeSeconds | None = None, volume_level: Volume | None = None
) -> None: ...


def commanding(command: str, params: dict[str, Any] | None = None) -> None: ...


def telling(message: str) -> None: ...
