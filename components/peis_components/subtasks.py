"""Lets a component have the configurator run a task for it."""

import asyncio
import secrets
from collections.abc import Mapping
from contextlib import suppress

import peis

_LONGEST = 300.0  # seconds


async def configurator(me: peis.Member) -> str:
    """Name the one that acts."""
    if not (found := await me.find("*/@types")):
        raise peis.Error("no configurator is running")
    return min(each.owner for each in found)


async def run_task(me: peis.Member, name: str, *wants: Mapping[str, str]) -> str | None:
    """Run a step for each port, written as in an ecology file. Return why they were not done, if so."""
    ports = [
        {"key": want["type"], "type": want["type"], "properties": {key: want[key] for key in want.keys() - {"type"}}}
        for want in wants
    ]
    acting, key = await configurator(me), f"@calls/{secrets.token_hex(4)}"
    me.put(key, name)  # so that the task cannot outlive us
    try:
        request = {"name": name, "steps": [{"want": [each]} for each in ports], "caller": f"{me.name}/{key}"}
        async with asyncio.timeout(_LONGEST), me.subscribe(f"*/@task/{name}") as reports:
            version = await me.call(f"{acting}/start", request)
            while True:
                report = t.value if (t := await anext(reports)).is_state else None
                if not report or report["version"] < version or report["state"] == "running":
                    continue
                if report["state"] == "done":
                    return None
                if not report["settling"]:
                    causes = [each["reason"] for each in report["alternatives"]]
                    return str([*causes, report["reason"] or f"it is {report['state']}"][0])
    except TimeoutError:
        return f"it took over {_LONGEST:g} s"
    finally:
        with suppress(peis.Error):
            try:
                await me.call(f"{acting}/remove", {"name": name}, timeout=1)
            finally:
                me.delete(key)
