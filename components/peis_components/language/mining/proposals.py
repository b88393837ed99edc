"""Entries for `rules:`, from the bans that a text puts on robots. Nothing here applies one."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import lemminflect
from ruamel.yaml import YAML

from peis_components.language.mining.clauses import Clause, Phrase, Stance
from peis_components.language.mining.evidence import is_place, is_thing, manner, worded
from peis_components.language.mining.hours import Hours, hours_in
from peis_components.language.mining.miner import TextMiner
from peis_components.language.mining.wording import asides, reworded
from peis_components.language.mining.words import listed, look_up, singular

CLOCK = "rule-clock"

_ROBOTS = listed("robot vacuum rover mower drone roomba robovac hoover")
_CLEANERS = listed("vacuum roomba robovac hoover")
_GOING = listed("enter go be drive move come access cross travel roam wander pass run operate use")
_CLEANING = listed("clean vacuum hoover mop sweep")
_ON_THINGS = {
    "open": ["Opening"],
    "close": ["Closing"],
    "shut": ["Closing"],
    "push": ["Pushing"],
    "lift": ["Lifting"],
    "pick up": ["Lifting"],
    "carry": ["Lifting"],
    "empty": ["Emptying"],
    "move": ["Pushing", "Lifting"],
    "touch": ["Act"],
}
_ON_ROOMS = dict.fromkeys(_CLEANING, "Cleaning") | {"heat": "Heating", "cool": "Cooling"}
_ROOMS = listed(
    "room bedroom bathroom kitchen hall hallway corridor landing lounge study office nursery attic loft cellar "
    "basement garage pantry toilet balcony porch conservatory lab laboratory workshop store storeroom lobby library "
    "gym studio"
)
_SPEEDS = listed("the its their a maximum max top driving travel speed limit")
_TYPED = listed("pin code password name value address text data")  # what is entered, but is no place
_ANYWHERE = listed("floor house home flat apartment anything")
_QUIET = re.compile(r"\bquiet (?:hours|time)\b", re.IGNORECASE)
_IN_QUIET = re.compile(r"(?<!except )\b(?:during|in) (?:the )?quiet (?:hours|time)\b")
_SPEED = re.compile(
    r"(?:\b(?:not|never|no)\b[^.;]{0,40}?\b(?:exceed|faster than|more than|above|over)|(?P<cap>\bat most"
    r"|\bslower than|\b(?:stay|keep|drive|move)[\w ]{0,20} (?:below|under)|\b(?:limited|slow down) to"
    r"|\bspeed limit|\bmax(?:imum|\.)? speed))[^\d.;]{0,40}?(?P<speed>\d+(?:\.\d+|,\d\d?)?) ?"
    r"(?P<unit>m/s|cm/s|km/h|kph|mph|met(?:re|er)s? (?:per|a) second)"
)
_METRES_A_SECOND = {"cm/s": 0.01, "km/h": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704}


@dataclass
class Proposal:
    sentence: str
    name: str = ""
    rule: dict[str, Any] = field(default_factory=dict)  # as in an ecology file; empty if none can be written
    periods: dict[str, str] = field(default_factory=dict)  # that the rule needs of the component `rule-clock`
    assumed: str = ""
    problem: str = ""  # why it is not ready to be used

    @property
    def is_ready(self) -> bool:
        return not self.problem


def propose(miner: TextMiner, robots: Iterable[str] = ()) -> list[Proposal]:
    """Return one or more for each sentence that bans something. A ban on one of these `robots` binds only that one."""
    names = {name.lower().replace("_", " "): name for name in robots}
    proposals: list[Proposal] = []
    taken: dict[str, Proposal] = {}
    definitions = (hours_in(reworded(each)) for each in miner.sentences if _QUIET.search(each))
    quiet = next((Hours(each.period, "time", f"quiet hours are {each.period}") for each in definitions if each), None)
    for sentence, clauses in miner.sentences.items():
        for proposal in _of_sentence(sentence, clauses, names, quiet):
            if proposal.rule:
                wanted, count = proposal.name, 1
                while proposal.name in taken:
                    count += 1
                    proposal.name = f"{wanted} {count}"
                taken[proposal.name] = proposal
            if not proposals or proposal != proposals[-1]:
                proposals.append(proposal)
    return proposals


def as_entries(proposals: list[Proposal]) -> dict[str, Any]:
    """Return the `components` and `rules` of an ecology file, for the proposals that are ready."""
    ready = [each for each in proposals if each.is_ready]
    periods = {name: period for each in ready for name, period in each.periods.items()}
    clock = {CLOCK: {"use": "clock", "with": {"periods": periods}}} if periods else {}
    return {"components": clock, "rules": {each.name: each.rule for each in ready}}


def as_yaml(proposals: list[Proposal]) -> str:
    """Each rule stands under its sentence. The bans that gave no ready rule follow as comments."""
    entries = as_entries(proposals)
    lines = ["# Proposed by peis mine. Read each rule, mend its names, and copy it into your ecology file."]
    if entries["components"]:
        lines += ["components:", f"  {CLOCK}: {_flow(entries['components'][CLOCK])}"]
    lines.append("rules:" if entries["rules"] else "rules: {}")
    for each in proposals:
        if each.is_ready:
            lines += [f"  # {each.sentence}", *([f"  # Assumed: {each.assumed}."] if each.assumed else [])]
            lines.append(f"  {_flow({each.name: each.rule})[1:-1]}")
    for each in proposals:
        if not each.is_ready:
            lines += ["", f"# No rule for: {each.sentence}", f"#   {each.problem[0].upper()}{each.problem[1:]}."]
            if each.rule:
                lines.append(f"#   {_flow({each.name: each.rule})[1:-1]}")
    return "\n".join(lines) + "\n"


def _flow(value: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width, yaml.representer.sort_base_mapping_type_on_output = True, 1_000_000, False
    yaml.dump(value, text)
    return text.getvalue().strip()


def _of_sentence(
    sentence: str, clauses: list[Clause], robots: dict[str, str], quiet: Hours | None
) -> Iterator[Proposal]:
    text = reworded(sentence)
    hours = hours_in(text) or (quiet if _IN_QUIET.search(text) else None)
    bans = [each for each in clauses if each.stance is Stance.DENIES]
    if speed := _SPEED.search(text):
        yield _speed_limit(sentence, clauses, speed, robots, hours)
        bans = [each for each in bans if each.objects and each.action not in _GOING - {"enter"} | {"exceed"}]
    is_shared = len(clauses) > 1 and not (hours and text.startswith(hours.source))
    for clause in bans:
        doers = [each for each in clause.subjects if not each.is_pronoun]
        if doers and not any(_is_robot(each, robots) for each in doers):
            who = doers[0].text
            is_name = " " not in who and not lemminflect.getAllLemmas(who)
            hint = f". If that is a robot, give --robot {who}" if is_name else ""
            yield Proposal(sentence, problem=f"it is about {who}, and rules bind only robots and devices{hint}")
            continue
        ports, used = _forbidden(clause, doers, robots)
        if not ports:
            yield Proposal(sentence, problem="no type of output stands for what it bans")
            continue
        rest = [worded(each) for each in clause.objects + clause.adjuncts if each not in used]
        rest += manner(clause) + clause.conditions + asides(sentence)
        is_place_ban = isinstance(ports[0], dict) and "to" in ports[0]
        name = " ".join(
            ["keep out of" if is_place_ban else f"do not {clause.action}", *(each.text for each in used[:1])]
        )
        proposal = Proposal(sentence, name, {"forbid": ports})
        for room in (each["room"] for each in ports if isinstance(each, dict) and "room" in each):
            if not {*map(singular, room.split())} & _ROOMS:  # "do not heat the oil"
                proposal.problem = f'the rule is right only if "{room}" is a room'
        yield _timed(proposal, rest, hours, is_shared)


def _is_robot(phrase: Phrase, robots: dict[str, str]) -> bool:
    return phrase.text in robots or phrase.head in _ROBOTS or phrase.name.endswith(("vacuum cleaner", "robot cleaner"))


def _forbidden(clause: Clause, doers: list[Phrase], robots: dict[str, str]) -> tuple[list[Any], list[Phrase]]:
    """Return the outputs to forbid, and the phrases that they account for."""
    action = clause.action
    run = [each for each in clause.objects if _is_robot(each, robots)]  # as in "do not run the vacuum"
    doers = doers + run
    objects = [each for each in clause.objects if each not in run and (is_thing(each) or each.text in _ANYWHERE)]
    places = [
        each
        for each in clause.adjuncts
        if is_thing(each) and (is_place(each) or (each.preposition == "to" and action in _GOING))
    ]
    is_cleaner = any({*each.name.split()} & _CLEANERS for each in doers)
    if action in ("run", "use", "operate", "start", "work") and is_cleaner and not objects:
        action = "clean"
    elif run and action not in _GOING - {"move"} | {"send", "take", "put"}:
        return [], []
    named = [robots[each.text] for each in doers if each.text in robots]
    whose: list[dict[str, str]] = [{"of": name} for name in named] if len(named) == len(doers) and named else [{}]

    ports: list[dict[str, str]] = []
    if action in _ON_THINGS and objects:
        rooms = [{"room": each.text} for each in places] or [{}]
        things = [{} if each.text == "anything" else {"thing": each.text} for each in objects]
        ports = [{"type": type} | thing | room for type in _ON_THINGS[action] for thing in things for room in rooms]
    elif action in _ON_ROOMS:
        specific = [each for each in objects if each.head not in _ANYWHERE or each.name != each.head]
        if specific:
            places = []
        rooms = [
            {} if each.name in _ANYWHERE else {"room": each.text.removesuffix(" floor")} for each in specific or places
        ]
        ports = [{"type": _ON_ROOMS[action]} | room for room in rooms or [{}]]
    elif action == "dock":
        ports, objects, places = [{"type": "Docking"}], [], []
    elif action in ("enter", "access", "cross", "go") and objects:
        objects = [each for each in objects if each.head not in _TYPED]
        ports, places = [{"type": "Going", "to": each.text} for each in objects], []
    elif (action in _GOING or run) and not objects and (doers or action in ("go", "drive", "come")):
        ports = [{"type": "Going", "to": each.text} for each in places]
        if not ports and doers and action not in ("be", "go", "come", "enter"):
            ports = [{"type": "Going"}, {"type": "Cleaning"}]
    ports = [port | each for port in ports for each in whose]
    return [port if len(port) > 1 else port["type"] for port in ports], objects + places + run


def _speed_limit(
    sentence: str, clauses: list[Clause], found: re.Match[str], robots: dict[str, str], hours: Hours | None
) -> Proposal:
    speed = round(float(found["speed"].replace(",", ".")) * _METRES_A_SECOND.get(found["unit"], 1), 3)
    text = found.string
    # "Faster than" needs one denial, and a cap none: "never slower than" and "no speed limit" set no top speed.
    denials = len(re.findall(r"\b(?:not|never|no)\b", text[: found.end()]))
    is_asked = sentence.endswith("?")
    if denials != (0 if found["cap"] else 1) or is_asked or re.search(r"\b(?:need not|not have to|minimum)\b", text):
        return Proposal(sentence, problem="it does not seem to set a top speed")
    subjects = [each for clause in clauses[:1] for each in clause.subjects if not each.is_pronoun]
    is_of_others = any(
        not _is_robot(each, robots) and {*each.name.replace("'s", "").split()} - _SPEEDS - _ROBOTS - robots.keys()
        for each in subjects
    )
    words = {look_up(word).noun or word for word in re.findall(r"[^\W\d_]+", text)}
    is_ours = words & _ROBOTS or any(name in text for name in robots) or found["unit"].endswith(("s", "second"))
    if speed <= 0 or is_of_others or not is_ours:
        return Proposal(sentence, problem="its speed limit does not seem to be for robots")
    narrowing = (
        r"\b(?:in|on|near|around|when|while|if|unless|during|except|at(?! most| more)|after|before|between)\b [^,;]*"
    )
    rest = re.findall(narrowing, f"{text[: found.start('speed')]},{text[found.end() :]}")
    rest = [each for each in rest if not re.fullmatch(r"at (?:a |speeds? ).*|at *|in the (?:house|home|flat).*", each)]
    proposal = Proposal(sentence, "speed limit", {"limit": {"speed": speed}})
    if any(name in text for name in robots):
        proposal.assumed = "it binds every robot; list the others' components under `exempt`"
    return _timed(proposal, rest + asides(sentence), hours, is_shared=False)


def _timed(proposal: Proposal, rest: list[str], hours: Hours | None, is_shared: bool) -> Proposal:
    """Add the hours. Whatever else narrows the ban is left to a person, as the rule would ban too much."""
    if hours and (not is_shared or any(map(hours.covers, rest))):
        name = hours.period.replace(":", "").replace("-", "-to-")
        proposal.periods = {name: hours.period}
        proposal.rule["when"] = {f"{CLOCK}/{name}": True}
        proposal.assumed = "; ".join(filter(None, [proposal.assumed, hours.assumed]))
        rest = [each for each in rest if not hours.covers(each)]
    if rest:
        proposal.problem = f'the rule leaves out "{" ".join(rest)}", and so bans more than the text does'
    return proposal
