import asyncio
import socket

from lab import PATIENCE

FILE = """
    components:
      broker: {use: mqtt, with: {host: 127.0.0.1, port: PORT}}
      hub: {use: home-assistant, device: broker, with: {url: "127.0.0.1:PORT", token: secret}}
      link: {use: site, device: broker, with: {server: "nats://127.0.0.1:PORT", name: flat, export: [broker]}}
"""


async def test_a_bridge_is_not_running_for_a_moment_before_it_has_connected(lab, me):
    untried = {"broker", "hub", "link"}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with asyncio.timeout(PATIENCE), me.subscribe("*/@status") as updates:
            lab.spawn("up", lab.write("home.yaml", FILE.replace("PORT", str(closed.getsockname()[1]))))
            while untried:
                t = await anext(updates)
                if t.owner in untried:
                    assert t.value["state"] != "running", t.owner
                    outage = t.value.get("outage")
                    if outage and not outage.startswith("connecting"):
                        untried.remove(t.owner)
