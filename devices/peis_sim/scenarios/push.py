"""What is put on the table. The pusher moves along x."""

from dataclasses import dataclass
from typing import Literal

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Thing:
    shape: Literal["box", "cylinder", "sphere"]  # a cylinder lies across the push
    size: tuple[float, float, float]  # metres along x, y and z
    mass: float
    colour: Colour
    label: Colour


FAMILIAR = {
    "book": Thing("box", (0.13, 0.19, 0.030), 0.35, (40, 70, 170), (230, 230, 220)),
    "CD box": Thing("box", (0.125, 0.14, 0.014), 0.09, (190, 40, 150), (40, 40, 50)),
    "tea box": Thing("box", (0.075, 0.14, 0.055), 0.07, (230, 200, 30), (180, 40, 30)),
    "drink carton": Thing("box", (0.085, 0.19, 0.060), 0.20, (30, 160, 170), (240, 240, 240)),
    "wipes tub": Thing("cylinder", (0.090, 0.16, 0.090), 0.25, (235, 235, 240), (30, 130, 200)),
    "blue can": Thing("cylinder", (0.066, 0.115, 0.066), 0.10, (30, 60, 190), (220, 40, 40)),
    "green can": Thing("cylinder", (0.066, 0.115, 0.066), 0.10, (30, 160, 60), (235, 235, 90)),
    "tennis tube": Thing("cylinder", (0.075, 0.21, 0.075), 0.20, (200, 220, 40), (30, 30, 40)),
}
STANDING = {
    "cereal box": Thing("box", (0.035, 0.13, 0.19), 0.20, (220, 50, 40), (245, 220, 60)),
    "video case": Thing("box", (0.025, 0.11, 0.18), 0.12, (50, 50, 160), (220, 220, 230)),
    "biscuit box": Thing("box", (0.035, 0.09, 0.17), 0.15, (40, 150, 90), (240, 240, 240)),
    "slim carton": Thing("box", (0.030, 0.07, 0.16), 0.12, (160, 50, 180), (250, 200, 40)),
}
NOVEL = {
    "rolling pin": Thing("cylinder", (0.055, 0.22, 0.055), 0.30, (200, 60, 60), (240, 240, 240)),
    "lunch box": Thing("box", (0.11, 0.16, 0.050), 0.25, (60, 190, 120), (30, 60, 50)),
    "jar": Thing("cylinder", (0.080, 0.11, 0.080), 0.22, (150, 60, 190), (240, 220, 120)),
    "phone box": Thing("box", (0.080, 0.15, 0.040), 0.18, (240, 240, 245), (40, 40, 160)),
    "crisp tube": Thing("cylinder", (0.074, 0.23, 0.074), 0.15, (220, 30, 50), (250, 210, 40)),
    "card box": Thing("box", (0.070, 0.10, 0.025), 0.10, (30, 120, 220), (240, 240, 240)),
}
THINGS = FAMILIAR | STANDING | NOVEL
