"""Draws configurations as a Mermaid flowchart."""

import re
from collections.abc import Collection, Sequence

from peis.configurator.solve.configuration import Configuration


def flowchart(steps: Sequence[Configuration], weak: Collection[str] = ()) -> str:
    """Feedback is dotted, a command ends in a circle, and a weak point has a red border."""
    lines = ["flowchart LR"]
    for number, step in enumerate(steps, 1):
        body = _draw(step, f"s{number}", weak)
        if len(steps) > 1:
            body = [f'subgraph s{number}["step {number}"]', *(f"  {line}" for line in body), "end"]
        lines += [f"  {line}" for line in body]
    lines += [f"  s{number} --> s{number + 1}" for number in range(1, len(steps))]
    if weak:
        lines.append("  classDef weak stroke:#d1242f,stroke-width:3px")
    return "\n".join(lines)


def _draw(step: Configuration, prefix: str, weak: Collection[str]) -> list[str]:
    ids = {option: f"{prefix}c{index}" for index, option in enumerate(step.links)}
    lines = [
        f'{id}["{_text(option)}<br>cost {option.functionality.cost:g}"]' + (":::weak" if option.name in weak else "")
        for option, id in ids.items()
    ]
    lines.append(f'{prefix}task(["{_text(step.demand.task)}"])')
    for option, sources in step.links.items():
        for key, source in sources.items():
            need, ends = option.need_of(key), (ids[source.option], ids[option])
            arrow = "--o" if need.commander else "-.->" if option.key_of(key) in option.feedback else "-->"
            start, end = reversed(ends) if need.commander else ends
            lines.append(f'{start} {arrow}|"{_text(need.type)}"| {end}')
    for goal, need in zip(step.goals, step.demand.wants, strict=True):
        lines.append(f'{ids[goal.option]} ==>|"{_text(need)}"| {prefix}task')
    return lines


def _text(name: object) -> str:
    """Names stay text: whatever Mermaid, Markdown or HTML might read becomes an entity."""
    return re.sub(r"[^\w ,.()=-]|_", lambda found: f"#{ord(found[0])};", str(name))
