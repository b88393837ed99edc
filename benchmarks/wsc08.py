"""The Web Service Challenge 2008 as ecology files, and a checker that shares no code with peis."""

import gzip
import json

FEWEST = {1: 10, 2: 5, 3: 40, 4: 10, 5: 20, 6: 35, 7: 20, 8: 30}
GIVEN = "given"  # the component that stands for what the challenge supplies


def read(folder, number):
    return json.loads(gzip.decompress((folder / f"wsc08-{number:02}.json.gz").read_bytes()))


def as_ecology(challenge, cost=lambda: 1):
    components = {
        each["name"]: {"needs": each["inputs"], "provides": each["outputs"], "cost": cost()}
        for each in challenge["functionalities"]
    }
    components[GIVEN] = {"provides": challenge["given"], "cost": 0}
    return {"types": challenge["types"], "components": components, "tasks": {"goal": {"want": challenge["wanted"]}}}


def services(challenge, plan):
    """Run a plan forward over its own links. Return how many services it has, or raise if it does not work."""

    def with_ancestors(type):
        return {type} | with_ancestors(challenge["types"][type]) if type else set()

    described = {each["name"]: each for each in challenge["functionalities"]}
    described[GIVEN] = {"inputs": [], "outputs": challenge["given"]}
    waiting, made = set(plan["components"]), {}

    def is_fed(name):
        return all(type in made.get(plan["links"][f"{name}/{type}"], ()) for type in described[name]["inputs"])

    while ready := set(filter(is_fed, waiting)):
        waiting -= ready
        made |= {f"{name}/{type}": with_ancestors(type) for name in ready for type in described[name]["outputs"]}
    assert not waiting, f"these never get their inputs: {sorted(waiting)}"
    assert set(challenge["wanted"]) <= set().union(*made.values()), "a wanted type is not made"
    return len(set(plan["components"]) - {GIVEN})
