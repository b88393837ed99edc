"""peis, as a program and as a component, on one machine and encrypted."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from types import SimpleNamespace


@asynccontextmanager
async def peis_local(index, others, folder, port, answer):
    import peis

    os.environ.setdefault("PEIS_HOME", folder)
    async with peis.join(f"p{index}") as me, me.subscribe("p0/down" if index else "*/up") as updates:
        me.serve("answer", answer)
        key = "up" if index else "down"
        yield SimpleNamespace(
            me=me,
            send=lambda value: me.emit(key, value),
            put=lambda value: me.put(key, value),
            incoming=updates,
            value_of=lambda t: t.value,
            call=lambda value: me.call("p1/answer", value),
        )


@asynccontextmanager
async def peis_ports(is_event, index, others, folder, port, answer):
    """Two components that are linked to each other, and run as a daemon runs them."""
    import peis
    from peis.runtime.component.host import Host

    class End(peis.Component):
        heard = peis.Input("Data", max_age=60, feedback=True)
        said = peis.Output("Data", event=is_event)

        async def run(self):
            running.set()
            await asyncio.Future()

        @peis.action
        def answer(self, value):
            return answer(value)

    os.environ.setdefault("PEIS_HOME", folder)
    end, running = End(), asyncio.Event()
    async with Host() as host, asyncio.TaskGroup() as tasks:
        hosting = tasks.create_task(host.run(f"p{index}", end, links={"heard": f"p{1 - index}/said"}))
        await running.wait()
        yield SimpleNamespace(
            send=end.said.emit,
            put=end.said.put,
            incoming=end.heard,
            value_of=lambda t: t.value,
            call=lambda value: end.heard.call("answer", value),
        )
        hosting.cancel()


@asynccontextmanager
async def by_state(open_link, *arguments):
    async with open_link(*arguments) as link:

        async def send(value):
            link.put(value)

        link.send = send
        yield link


def peis_unpolled(*arguments):
    """To show what polling gains and costs. Users have no such switch."""
    from peis.net import polling

    polling.BRISK = 0
    return peis_local(*arguments)


def peis_tcp(index, others, folder, port, answer):
    network = {"listen": "127.0.0.1", "mdns": False, "port": port + index, "seeds": [f"127.0.0.1:{port}"]}
    # Another home is another host.
    os.environ |= {"PEIS_HOME": f"{folder}/{index}", "PEIS_KEY": f"{folder}/key", "PEIS_NETWORK": json.dumps(network)}
    return peis_local(index, others, folder, port, answer)


@asynccontextmanager
async def peis_keyed(role, index, others, folder, port, answer):
    """Process 1 is a hub with the ecology's key. The driver dials it, with a key for this role if there is one."""
    from peis.net.keys import Key
    from peis.ontology.functionality import Port
    from peis.runtime import system
    from peis.runtime.rights.role import Policy, Rights, Scope

    network = {"listen": "127.0.0.1", "mdns": False, "port": port + 1 - index, "seeds": [f"127.0.0.1:{port}"]}
    os.environ |= {"PEIS_HOME": f"{folder}/{index}", "PEIS_KEY": f"{folder}/key", "PEIS_NETWORK": json.dumps(network)}
    if role and not index:
        grant = ["key", "grant", "p0", "--role", role, "--to", f"{folder}/granted", "--ecology", "default"]
        subprocess.run([sys.executable, "-m", "peis", *grant], check=True, capture_output=True)
        os.environ["PEIS_KEY"] = f"{folder}/granted"
        assert Key("default").grant
    async with peis_local(index, others, folder, port, answer) as link:
        if index:
            rooms, types = [f"room{n}/**" for n in range(20)], tuple(Port("", f"Type{n}") for n in range(20))
            scopes = (Scope((*rooms, each), types) for each in ("p1/up", "p1/answer", "p0/*"))
            link.me.put(system.ROLES, Policy({"driver": Rights(*scopes)}))
        yield link
