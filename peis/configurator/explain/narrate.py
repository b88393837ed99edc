"""Tells each decision in plain words."""

import shlex
from collections.abc import Mapping

from peis.configurator.model import schedule
from peis.reasons import Kind, duration
from peis.runtime.reports import Alternative, Change, Report, Risk


def why(report: Report) -> list[str]:
    """Say where a task stands, and how it came to."""
    lines = standing(report)
    if report.instances:
        lines.append(f"Its instances are {', '.join(report.instances)}.")
    if report.next_start and report.state != "waiting":
        lines.append(f"It next starts on {schedule.spell(report.next_start)}.")
    elif report.restarts_itself and report.state in ("done", "failed"):
        lines.append("It runs again when its condition has ceased to hold, and then holds anew.")
    if report.verdict:
        lines.append(f"{report.verdict[0].upper()}{report.verdict[1:]}.")
    if report.risks:
        width = max(len(each.name) for each in report.risks)
        lines += ["The costs include past failures:", *(f"  {r.name:<{width}}   {record(r)}" for r in report.risks)]
    for change in report.changes:
        lines.append(f"{duration(change.ago)} ago: {what(change)}" + (f", because {change.why}" if change.why else ""))
        lines += links(change.links)
    return lines


def record(risk: Risk) -> str:
    failures = "1 failure," if risk.failures == 1 else f"{risk.failures} failures, the last"
    return f"{risk.cost:g} for {failures} on {schedule.spell(risk.last)}, when {risk.why}"


def links(sources: Mapping[str, str]) -> list[str]:
    return [f"  {source} -> {port_of(key, source)}" for key, source in sources.items()]


def port_of(link: str, source: str) -> str:
    """A port with many sources has a link for each, whose name ends with that source."""
    return link.removesuffix(f"/{source}")


def brief(report: Report) -> str:
    """Say in one line what holds a task up. If only one provider could serve it, add what is in that one's way."""
    parts = [(report.why, report.alternatives), *((each.why, each.alternatives) for each in report.lacks[1:])]
    return "; ".join(
        f"{why}, but {others[0].why}" if why.kind is Kind.WANTS and len(others) == 1 else str(why)
        for why, others in parts
        if why
    )


def standing(report: Report) -> list[str]:
    if report.state == "running" and report.cost is not None:
        headline = f"is running at cost {report.cost:g}: {', '.join(report.chosen)}"
    else:
        headline = "has failed" if report.state == "failed" else f"is {report.state}"
    return under(headline, report)


def under(headline: str, report: Report) -> list[str]:
    """Put a task's name and its reason round a headline, and its links and alternatives below."""
    lines = [f"{subject(report)} {headline}" + (f": {report.why}" if report.why else "")]
    lines += links(report.links)
    lines += [f"  {why}" for why in report.unmet.values()]
    lines += _considered(report.alternatives, report)
    for lack in report.lacks[1:]:
        lines += [f"Also, {lack.why}", *_considered(lack.alternatives, report)]
    return lines


def _considered(alternatives: list[Alternative], report: Report) -> list[str]:
    width = max((len(each.label) for each in alternatives), default=0)
    return [f"  {each.label:<{width}}   {each.why.remark(report.lost.get(each.name, 0))}" for each in alternatives]


def subject(report: Report) -> str:
    has_step = report.steps > 1 and report.state not in ("stopped", "done")
    return f"{report.name}, step {report.step} of {report.steps}," if has_step else report.name


def news(told: Report | None, report: Report) -> list[str]:
    """Say what has changed since the last report that was worth telling."""
    if report.instances:
        return []
    if told is None and report.state == "stopped":  # it has a version only if it was changed, or is an instance
        hint = f"{report.name} is stopped. `peis task start {shlex.quote(report.name)}` starts it."
        return [hint] if report.version else []
    if told is None or _gist(told) != _gist(report):
        return standing(report)
    if report.state != "running" or (set(told.chosen), told.links) == (set(report.chosen), report.links):
        return []
    added = [name for name in report.chosen if name not in told.chosen]
    change = f"now uses {', '.join(added)}" if added else "is rewired"
    causes = [each.cause for each in report.changes if each.cause and set(each.dropped) & set(told.chosen)]
    return [f"{report.name} {change} at cost {report.cost:g}" + (f", because {causes[-1]}" if causes else "")]


def _gist(report: Report) -> tuple[object, ...]:
    """Which sensor keeps a `while` from holding changes all day, and is no news."""
    is_idle = report.why and report.why.kind is Kind.AWAITS
    return report.state, Kind.AWAITS if is_idle else report.why, report.step, [each.why for each in report.lacks]


def what(change: Change) -> str:
    dropped, added = ", ".join(change.dropped), ", ".join(change.added)
    if change.cost is None:
        text = f"it gave up {dropped}"
    elif dropped and added:
        text = f"{added} replaced {dropped}"
    else:
        text = f"it took up {added}" if added else f"it dropped {dropped}" if dropped else "it was rewired"
    return text if change.cost is None else f"{text}, at cost {change.cost:g}"
