"""This computer as a device."""

import asyncio
import platform
from pathlib import Path
from typing import Annotated

import psutil
from msgspec import Meta

import peis


class Computer(peis.Component):
    """Outputs have the property `of`. A battery or thermometer that the computer lacks has no port."""

    of: str = platform.node()
    period: Annotated[float, Meta(ge=0.05)] = 2.0
    folder: Path = Path("/")

    load = peis.Output("Load", of="<of>")
    processor = peis.Output("ProcessorUsage", of="<of>")
    memory = peis.Output("MemoryUsage", of="<of>")
    disk = peis.Output("DiskUsage", of="<of>")

    def setup(self) -> None:
        if not self.folder.is_dir():
            raise peis.Invalid(f"the folder {self.folder} does not exist")
        self._outputs = {port.key: port for port in (self.load, self.processor, self.memory, self.disk)}
        if _battery() is not None:
            self._outputs["battery"] = self.add("battery", peis.Output("Battery", of=self.of))
        for key in _temperatures():
            sensor = key.removeprefix("temperature/")
            self._outputs[key] = self.add(key, peis.Output("Temperature", of=self.of, sensor=sensor))

    async def run(self) -> None:
        while True:
            readings = await self.blocking(self._read)
            for key, output in self._outputs.items():
                if (reading := readings.get(key)) is None:
                    output.delete()
                else:
                    output.put(reading)
            await asyncio.sleep(self.period)

    def _read(self) -> dict[str, float | None]:
        return {
            "processor": psutil.cpu_percent(min(0.25, self.period)),
            "load": psutil.getloadavg()[0],
            "memory": psutil.virtual_memory().percent,
            "disk": psutil.disk_usage(str(self.folder)).percent,
            "battery": _battery(),
            **_temperatures(),
        }


def _battery() -> float | None:
    try:
        battery = psutil.sensors_battery()
    except FileNotFoundError:  # containers may have no power supply folder
        return None
    return None if battery is None else battery.percent


def _temperatures() -> dict[str, float]:
    chips = psutil.sensors_temperatures() if hasattr(psutil, "sensors_temperatures") else {}  # not on macOS
    readings: dict[str, float] = {}
    for chip, sensors in chips.items():
        for number, sensor in enumerate(sensors):
            key = f"temperature/{peis.escape(chip)}/{peis.escape(sensor.label or str(number))}"
            readings[f"{key} {number}" if key in readings else key] = sensor.current
    return readings
