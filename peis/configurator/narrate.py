"""Tells each decision in plain words."""

from peis.configurator.tasks import Report


def why(report: Report, age: float = 0) -> list[str]:
    """Say where a task stands. `age` is the report's own."""
    if report.state == "running":
        lines = [f"{report.name} is running at cost {report.cost:g}: {', '.join(report.chosen)}"]
    else:
        lines = [f"{report.name} {'has' if report.state == 'failed' else 'is'} {report.state}"]
        lines[0] += f": {report.reason}" if report.reason else ""
    lines += [f"  {source} -> {port}" for port, source in report.links.items()]
    width = max((len(each.label) for each in report.alternatives), default=0)
    for each in report.alternatives:
        reason = each.reason
        if each.name in report.lost and (seconds := round(report.lost[each.name] + age)):
            reason = reason.replace("lost", f"lost {seconds} s ago", 1)
        lines.append(f"  {each.label:<{width}}   {reason}")
    return lines


def news(told: Report | None, report: Report) -> list[str]:
    """Say what has changed since the last report that was worth telling."""
    if told is None and report.state == "stopped":
        return []
    if told is None or told.state != report.state or told.reason != report.reason:
        return why(report)
    if report.state != "running" or (told.chosen, told.links) == (report.chosen, report.links):
        return []
    causes = dict.fromkeys(each.cause for each in report.alternatives if each.label in told.chosen and each.cause)
    if not causes and (report.cost or 0) < (told.cost or 0):
        causes = {"that is cheaper": None}
    added = [name for name in report.chosen if name not in told.chosen]
    change = f"now uses {', '.join(added)}" if added else "is rewired"
    return [
        f"{report.name} {change} at cost {report.cost:g}" + "".join(f", because {cause}" for cause in list(causes)[:1])
    ]
