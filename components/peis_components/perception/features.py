"""The components that turn camera frames into the features of an object, and of what a push did to it."""

from collections import deque
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta

import peis
from peis_components.perception import EFFECT_FEATURES, OBJECT_FEATURES, BlindCamera, EmptyScene, effect_features, sight

_KEPT_BYTES = 512 << 20
_KEPT_SECONDS = 20.0
_TOGETHER = 0.2  # seconds within which two cameras' frames show one moment
_BACKGROUNDS = 5
_PICTURE = 48  # pixels across

# How to say that a feature is low or high, where there is a plain way
_WORDS = {
    "curvature_major": ("flat on top", "curved on top"),
    "area": ("small", "large"),
    "axis_major_length": ("short", "long"),
    "axis_minor_length": ("narrow", "wide"),
    "eccentricity": ("compact", "elongated"),
    "distance": ("moves a short way", "moves far"),
    "appearance_change": ("keeps its look", "changes its look as it moves"),
}


def _terms(names: tuple[str, ...]) -> list[dict[str, str]]:
    return [
        {"name": name.replace("_", " "), **dict(zip(("low", "high"), _WORDS.get(name, ()), strict=False))}
        for name in names
    ]


def _close_up(pixels: Any, mask: Any) -> Any:
    """Return a small square picture of what a mask covers."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    side, middle = round(1.4 * max(width, height)), (left + width / 2, top + height / 2)
    shown = pixels[..., :3] if pixels.ndim == 3 else pixels
    patch = cv2.getRectSubPix(np.ascontiguousarray(shown, np.uint8), (side, side), middle)
    return cv2.resize(patch, (_PICTURE, _PICTURE), interpolation=cv2.INTER_AREA)


class ObjectFeatures(peis.Component):
    frames = peis.Input("DepthFrame", at="<at>")
    scene = peis.Output("ObjectFeatures", at="<at>", event=True)

    async def run(self) -> None:
        was_blind = False
        async for t in self.frames:
            try:
                time = t.value["time"]
                seen = await self.blocking(sight, t.value["depth"], t.value["pixels"], t.value["projection"])
            except BlindCamera as error:
                if not was_blind:
                    self.log.warning("skipping the frames of %s while %s", t.address, error)
                was_blind = True
                continue
            except EmptyScene:
                await self.scene.emit({"time": time}, cause=t)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                self.log.warning("skipping a frame of %s: %r", t.address, error)
            else:
                scene = {"time": time, "features": seen.features, "position": seen.position}
                for_people = {"terms": _terms(OBJECT_FEATURES), "picture": _close_up(t.value["pixels"], seen.mask)}
                await self.scene.emit(scene | for_people, cause=t)
            was_blind = False


class EffectFeatures(peis.Component):
    """It learns the background whenever the depth camera finds the table empty."""

    seconds: Annotated[float, Meta(gt=0, le=_KEPT_SECONDS / 2)] = 2.0

    frames = peis.Input("CameraFrame", at="<at>")
    scene = peis.Input("ObjectFeatures", at="<at>")
    stroke = peis.Input("Stroke", at="<at>")
    effect = peis.Output("EffectFeatures", at="<at>", event=True)

    async def run(self) -> None:
        frames: deque[tuple[float, Any]] = deque()
        backgrounds: deque[Any] = deque(maxlen=_BACKGROUNDS)
        empty_at: deque[float] = deque(maxlen=_BACKGROUNDS)
        start = None
        watched_until = -np.inf
        async for port, t in self.updates():
            if (time := t.value.get("time")) is None:
                raise peis.Invalid(f"{t.address} has no `time`, so it cannot be matched with a push")
            if port is self.frames:
                if frames and time <= frames[-1][0]:  # its clock has started again
                    frames.clear()
                    start = None
                    watched_until = -np.inf
                frames.append((time, t.value["pixels"]))
                while time - frames[0][0] > _KEPT_SECONDS or len(frames) * frames[-1][1].nbytes > _KEPT_BYTES:
                    frames.popleft()
            elif port is self.stroke:
                start = time
                watched_until = time + self.seconds
            elif "features" not in t.value and time > watched_until:
                empty_at.append(time)
            while frames and empty_at and empty_at[0] <= frames[-1][0]:
                moment = empty_at.popleft()
                at, pixels = min(frames, key=lambda frame: abs(frame[0] - moment))
                if abs(at - moment) < _TOGETHER:
                    backgrounds.append(pixels)
            if start is not None and frames and frames[-1][0] >= watched_until:
                video = [frame for frame in frames if start - 1e-6 <= frame[0] < watched_until - 1e-6]
                effect = await self.blocking(_describe, video, list(backgrounds))
                await self.effect.emit({"time": start, "until": watched_until} | effect)
                start = None


def _describe(video: list[tuple[float, Any]], backgrounds: list[Any]) -> dict[str, Any]:
    if not backgrounds:
        return {"problem": "the empty table has not been seen yet"}
    try:
        background = np.median(backgrounds, axis=0).astype(np.uint8)
        features = effect_features([pixels for _, pixels in video], [time for time, _ in video], background)
        return {"features": features, "terms": _terms(EFFECT_FEATURES)}
    except ValueError as error:
        return {"problem": str(error)}
