"""How soon a subscriber learns that a member was killed or has gone silent. Sends only on this machine's loopback."""

import asyncio
import json
import os
import signal
import statistics
import sys
import tempfile
import time
from pathlib import Path

import peis
from peis.net import keys

ROUNDS = 20
TARGETS = {signal.SIGKILL: 0.1, signal.SIGSTOP: 2.5}
MEMBER = """
import asyncio, peis
async def main():
    async with peis.join("member") as me:
        me.put("here", True)
        await asyncio.sleep(30)
asyncio.run(main())
"""


async def measure(fault: signal.Signals, environment: dict[str, str]) -> list[float]:
    delays = []
    async with peis.join("watcher") as me, me.subscribe("member/here") as updates:
        if card := me.node.space.mesh.card:
            environment["PEIS_SEEDS"] = card.addresses[0]
        for round in range(ROUNDS):
            member = await asyncio.create_subprocess_exec(sys.executable, "-c", MEMBER, env=os.environ | environment)
            try:
                await asyncio.wait_for(anext(updates), 10)
                await asyncio.sleep(0.5 + 0.5 * round / ROUNDS)  # at every phase of the heartbeat
                began = time.perf_counter()
                member.send_signal(fault)
                assert (await asyncio.wait_for(anext(updates), 10)).lost
                delays.append(time.perf_counter() - began)
            finally:
                if fault != signal.SIGKILL:
                    member.kill()
                await member.wait()
    return delays


def main() -> None:
    missed = False
    for transport in ("local socket", "encrypted TCP"):
        for fault, target in TARGETS.items():
            with tempfile.TemporaryDirectory() as folder:
                os.environ["PEIS_HOME"], other = folder, {}
                if transport == "encrypted TCP":  # another home is another host
                    os.environ["PEIS_NETWORK"] = json.dumps({"listen": "127.0.0.1", "mdns": False, "port": 17440})
                    other = {"PEIS_HOME": str(Path(folder, "other")), "PEIS_KEY": str(keys.create("default", False))}
                delays = asyncio.run(measure(fault, other))
            median, worst = statistics.median(delays) * 1000, max(delays) * 1000
            print(f"{transport}, {fault.name}: median {median:.1f} ms, worst {worst:.1f} ms, target {target:g} s")
            missed |= max(delays) > target
    sys.exit(missed)


if __name__ == "__main__":
    main()
