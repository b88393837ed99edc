"""Tells each decision in plain words."""

from peis.configurator.model.reports import Change, Report


def why(report: Report, age: float = 0) -> list[str]:
    """Say where a task stands, and how it came to. `age` is the report's own."""
    lines = standing(report, age)
    if report.verdict:
        lines.append(f"{report.verdict[0].upper()}{report.verdict[1:]}.")
    for change in report.changes:
        lines.append(
            f"{duration(change.ago + age)} ago: {what(change)}" + (f", because {change.cause}" if change.cause else "")
        )
        lines += [f"  {source} -> {port}" for port, source in change.links.items()]
    return lines


def standing(report: Report, age: float = 0) -> list[str]:
    subject = report.name
    if report.steps > 1 and report.state not in ("stopped", "done"):
        subject += f", step {report.step} of {report.steps},"
    if report.state == "running":
        lines = [f"{subject} is running at cost {report.cost:g}: {', '.join(report.chosen)}"]
    else:
        lines = [f"{subject} {'has' if report.state == 'failed' else 'is'} {report.state}"]
        lines[0] += f": {report.reason}" if report.reason else ""
    lines += [f"  {source} -> {port}" for port, source in report.links.items()]
    width = max((len(each.label) for each in report.alternatives), default=0)
    for each in report.alternatives:
        reason = each.reason
        if each.name in report.lost and (seconds := report.lost[each.name] + age) >= 0.5:
            reason = reason.replace("lost", f"lost {duration(seconds)} ago", 1)
        lines.append(f"  {each.label:<{width}}   {reason}")
    return lines


def news(told: Report | None, report: Report) -> list[str]:
    """Say what has changed since the last report that was worth telling."""
    if told is None and report.state == "stopped":
        return []
    if told is None or (told.state, told.reason, told.step) != (report.state, report.reason, report.step):
        return standing(report)
    if report.state != "running" or (set(told.chosen), told.links) == (set(report.chosen), report.links):
        return []
    added = [name for name in report.chosen if name not in told.chosen]
    change = f"now uses {', '.join(added)}" if added else "is rewired"
    causes = [each.cause for each in report.changes if each.cause and set(each.dropped) & set(told.chosen)]
    return [f"{report.name} {change} at cost {report.cost:g}" + (f", because {causes[-1]}" if causes else "")]


def what(change: Change) -> str:
    dropped, added = ", ".join(change.dropped), ", ".join(change.added)
    if change.cost is None:
        text = f"it gave up {dropped}"
    elif dropped and added:
        text = f"{added} replaced {dropped}"
    else:
        text = f"it took up {added}" if added else f"it dropped {dropped}" if dropped else "it was rewired"
    return text if change.cost is None else f"{text}, at cost {change.cost:g}"


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
