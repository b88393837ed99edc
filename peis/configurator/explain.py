"""Reasons in plain words: what a waiting task lacks, and why each alternative lost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from peis.configurator import search
from peis.configurator.ground import Need, Option, Source
from peis.configurator.planner import Configuration, Planner
from peis.configurator.tasks import Alternative
from peis.errors import suggest
from peis.ontology.functionality import Port

_MOST = 20  # alternatives that are worth listing


@dataclass
class Explanation:
    summary: str
    alternatives: list[Alternative]
    is_about_a_want: bool = False


def _listed(alternatives: Iterable[Alternative]) -> list[Alternative]:
    first: dict[str, Alternative] = {}
    for alternative in alternatives:
        first.setdefault(alternative.label, alternative)
        if len(first) == _MOST:
            break
    return list(first.values())


def _because(option: Option, reason: str, cause: str = "") -> Alternative:
    return Alternative(option.name, str(option), reason, cause)


def _cause(option: Option, obstacle: str) -> str:
    """Restate an obstacle so that it can follow `because`."""
    kind, _, detail = obstacle.partition(": ")
    return {"lost": f"{option.name} is {obstacle}", "failed": f"{option.name} {obstacle}"}.get(kind, detail)


class _Judge:
    def __init__(self, planner: Planner, wants: Sequence[Port], or_silent: bool) -> None:
        self.planner = planner
        self.wants = [Need.of(want) for want in wants]
        self.providers = planner.providers(or_silent)
        everything = search.relevant(self.wants, lambda need: [s.option for s in planner.catalogue.sources(need)])
        self.runnable = set(search.runnable((o for o in everything if not planner.obstacle(o)), self.providers))

    def unmet(self, needs: Sequence[Need]) -> Need | None:
        return next((need for need in needs if not self.runnable.intersection(self.providers(need))), None)

    def lack(self, option: Option) -> Need | None:
        return self.unmet([*option.needs.values(), *option.feedback.values()])

    def objection(self, source: Source, need: Need) -> Alternative:
        """Give the deepest cause: a lost camera explains its tracker's false condition, not the reverse."""
        option, obstacle = source.option, self.planner.obstacle(source.option)
        if (lack := self.lack(option)) and not (obstacle or "").startswith("lost"):
            for provider in self.planner.catalogue.sources(lack):
                silence = self.planner.silence(provider, lack)
                deeper = self.planner.obstacle(provider.option)
                if cause := _cause(provider.option, deeper) if deeper else silence and silence.reason:
                    return _because(option, f"needs {lack}, and {cause}", cause)
            if not obstacle:
                return _because(option, f"needs {lack}, which nothing usable provides", f"nothing usable gives {lack}")
        if obstacle:
            return _because(option, obstacle, _cause(option, obstacle))
        if silence := self.planner.silence(source, need):
            return _because(option, f"not usable: {silence.reason}", silence.reason)
        return _because(option, f"usable, but no cheaper: it costs {option.functionality.cost:g}")


def why_not_others(planner: Planner, wants: Sequence[Port], configuration: Configuration) -> Explanation:
    judge = _Judge(planner, wants, or_silent=False)
    needs = [*judge.wants, *(need for o in configuration.links for need in (*o.needs.values(), *o.feedback.values()))]
    others = (
        (s, need) for need in needs for s in planner.catalogue.sources(need) if s.option not in configuration.links
    )
    return Explanation("", _listed(judge.objection(source, need) for source, need in others))


def why_waiting(planner: Planner, wants: Sequence[Port]) -> Explanation:
    judge = _Judge(planner, wants, or_silent=True)
    need = judge.unmet(judge.wants)
    if need is None:
        return _no_combination(planner, search.relevant(judge.wants, judge.providers))

    # Follow the cheapest usable provider down to the need at which the trail ends.
    subject, seen = "it wants", {need}
    while deeper := [(o, lack) for o in judge.providers(need) if (lack := judge.lack(o)) and lack not in seen]:
        option, need = min(deeper, key=lambda pair: pair[0].functionality.cost)
        subject = f"{option.name} needs"
        seen.add(need)

    catalogue = planner.catalogue
    if sources := catalogue.sources(need):
        alternatives = _listed(judge.objection(source, need) for source in sources)
        return Explanation(f"{subject} {need}", alternatives, need in judge.wants)
    near = [
        Alternative(name, name, catalogue.unbound.get(name) or _near_miss(ports, need))
        for name, offer in catalogue.offers.items()
        if (ports := [port for port in offer.functionality.outputs if catalogue.ontology.is_a(port.type, need.type)])
    ]
    return Explanation(f"{subject} {need}, which nothing provides", near[:_MOST])


def _near_miss(outputs: list[Port], need: Need) -> str:
    text = "provides " + ", ".join(map(str, outputs[:3])) + (", ..." if len(outputs) > 3 else "")
    for name, value in need.properties:
        others = {port.properties[name] for port in outputs if name in port.properties}
        if value not in others and (hint := suggest(value, others)).endswith("?"):
            return f"{text}.{hint}"
    return text


def _no_combination(planner: Planner, options: list[Option]) -> Explanation:
    if planner.gave_up:
        return Explanation("the search ran out of time before it found a configuration", [])
    users: dict[str, list[Option]] = {}
    for option in options:
        for resource in option.functionality.uses:
            users.setdefault(resource, []).append(option)
    clashes = [_because(o, f"uses {resource}") for resource, each in users.items() if len(each) > 1 for o in each]
    clashes += [_because(o, f"can serve one {', '.join(o.bound)} at a time") for o in options if o.bound]
    return Explanation("every configuration needs one thing twice", _listed(clashes))
