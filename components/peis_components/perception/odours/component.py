"""Names a smell, among the things whose tags are present."""

import asyncio
import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

import peis
from peis_components.perception.odours.classifier import OdourClassifier, described
from peis_components.tables import cells
from peis_components.tables.packed import Packed
from peis_components.tables.rows import column_name, read_rows

_SAVED = "@recordings"
_TAUGHT = 50  # recordings of each kind


def read_recordings(folder: Path, channels: list[str], window: int = 50) -> dict[str, list[Any]]:
    """Read each `KIND.csv`, `KIND.anything.csv` or numbered copy, such as `KIND (2).csv`."""
    recordings: dict[str, list[Any]] = {}
    names = list(map(column_name, channels))
    for path in sorted(each for each in folder.glob("*") if each.suffix.lower() == ".csv" and each.name[0] != "."):
        rows = read_rows(path, "utf-8-sig", [], set(names), by_header=True, setting=None)
        lines, found = Packed[int](), Packed[Any]()
        for line, row in rows:
            if not any(cells.is_missing(row.get(name)) for name in names):
                lines.extend([line])
                found.extend(row[name] for name in names)
        try:
            numbers = np.fromiter((number for number, _ in cells.numbers(found, None, setting=None)), float)
        except cells.BadCell as error:
            raise peis.Invalid(f"{path}:{lines[error.index // len(names)]}: {error}") from None
        table = numbers.reshape(-1, len(names))
        if len(table) < window:
            raise peis.Invalid(f"{path} has {len(table)} whole rows, and a recording needs {window}")
        kind = re.sub(r"[ _-]+\(?\d+\)?$", "", path.name.partition(".")[0])
        recordings.setdefault(kind.casefold(), []).append(table)
    if not recordings:
        raise peis.Invalid(f"{folder} has no recordings, such as lemon.1.csv")
    return recordings


class Odour(peis.Component):
    recordings: Path | None = None
    channels: list[str] = []
    window: Annotated[int, Meta(ge=5, le=10_000)] = 50

    smell = peis.Input("Smell", of="<robot>")
    odour = peis.Output("Odour", of="<robot>")

    def setup(self) -> None:
        if self.recordings and not self.channels:
            raise peis.Invalid("name the recordings' columns in `channels`, in the order of the nose's readings")
        self._recorded = read_recordings(self.recordings, self.channels, self.window) if self.recordings else {}
        self._one_at_a_time = asyncio.Lock()
        self._classifier: OdourClassifier | None = None

    async def _taught(self) -> dict[str, list[Any]]:
        found = await self.me.find(f"{self.name}/{_SAVED}")
        return dict(found[0].value["kinds"]) if found else {}

    @peis.action
    async def teach(self, kind: str, rows: Annotated[list[list[float]], Meta(max_length=10_000)]) -> None:
        """Add a recording of something."""
        try:
            described(rows)
        except ValueError as error:
            raise peis.Refused(str(error)) from None
        async with self._one_at_a_time:
            await self._add(kind, np.array(rows))

    async def _add(self, kind: str, table: Any) -> None:
        taught = await self._taught()
        widths = {each.shape[1] for own in (*taught.values(), *self._recorded.values()) for each in own}
        if len(table) < self.window or widths - {table.shape[1]}:
            raise peis.Refused(f"a recording is at least {self.window} rows, with the channels of the others")
        others = [each for each in taught.get(kind.casefold(), []) if not np.array_equal(each, table)]
        self._classifier = None
        await self.me.save(_SAVED, {"format": 1, "kinds": taught | {kind.casefold(): [*others[1 - _TAUGHT :], table]}})

    async def _fitted(self) -> OdourClassifier:
        async with self._one_at_a_time:  # or what is taught meanwhile would be left out for good
            if not self._classifier:
                taught = await self._taught()
                known = {kind: self._recorded.get(kind, []) + taught.get(kind, []) for kind in self._recorded | taught}
                self._classifier = await self.blocking(OdourClassifier(self.window).fit, known)
            return self._classifier

    async def run(self) -> None:
        rows = [(await anext(self.smell)).value for _ in range(self.window)]
        present = {str(t.value).casefold() for t in await self.me.find("*/kind")}
        try:
            classifier = await self._fitted()
            among = sorted(present.intersection(classifier.kinds))
            chances = await self.blocking(classifier.chances, rows, among)
        except ValueError as error:
            raise peis.Error(str(error)) from None
        kind, confidence = next(iter(chances.items()))
        context = f"with tags of {', '.join(among)}" if among else "with no tag of a kind that it knows"
        self.log.info("it smells %s, %.0f%% sure, %s", kind, 100 * confidence, context)
        result = {"kind": kind, "confidence": confidence, "among": among, "chances": chances}
        self.me.put("last", result)  # the output goes when the step ends
        self.odour.put(result)
