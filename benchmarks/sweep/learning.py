"""Learning what actions do, from a table of tries."""

import json
import os
import random
from pathlib import Path

from sweep import Meter, case, command


def tries(count: int) -> list[tuple[int, dict[str, float], dict[str, float]]]:
    """Four things, of which the round ones roll."""
    noise = random.Random(0).gauss
    return [
        (n % 4, {"roundness": noise(n % 2, 0.1), "width": noise(n % 4, 0.1)}, {"distance": noise(n % 2, 0.1)})
        for n in range(count)
    ]


@case("`peis learn`, on one core", "command line", 3000, "rows")
def table(size: int, meter: Meter) -> None:
    rows = [f"{thing},{looks['roundness']},{looks['width']},{does['distance']}" for thing, looks, does in tries(size)]
    Path("tries.csv").write_text("\n".join(["object,in_roundness,in_width,out_distance", *rows]))
    # Only a large table is spread over processes, and what it costs to start those is fixed too.
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    with meter:
        facts = json.loads(command("learn", "tries.csv", "--trials", 1, "--classes", 2, "--json"))
    assert facts["rows"] == size


@case("`AffordanceModel`, one try at a time", "Python", 500, "tries")
def model(size: int, meter: Meter) -> None:
    from peis_components.learning import AffordanceModel

    learned, made = AffordanceModel(), tries(size)
    with meter:
        for _, looks, does in made:
            learned.partial_fit("push", [looks], [does])
        prediction = learned.predict({"roundness": 1, "width": 1})["push"]
    assert prediction.episodes == size
