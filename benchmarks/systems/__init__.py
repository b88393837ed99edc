"""Each contender behind one small interface, through its public API. Everything stays on loopback.

Process 0 drives, and talks `down` to the others, which answer `up`.
"""

from functools import partial

from systems.iceoryx2 import iceoryx2_ipc
from systems.others import blocking_pyzmq, mosquitto
from systems.ours import by_state, peis_keyed, peis_local, peis_ports, peis_unpolled
from systems.zenoh import BurstWakes, DirectWakes, EachWakes, zenoh_session, zenoh_shared_memory

# By name: how to open it, and whether it runs on uvloop.
SYSTEMS = {
    "peis": (peis_local, False),
    "peis, never polling": (peis_unpolled, False),
    "peis, ports": (partial(peis_ports, True), False),
    "peis, state": (partial(by_state, peis_local), False),
    "peis, state through ports": (partial(by_state, partial(peis_ports, False)), False),
    "iceoryx2 into asyncio": (iceoryx2_ipc, False),
    "Zenoh into asyncio": (partial(zenoh_session, EachWakes), False),
    "Zenoh, shared memory": (partial(zenoh_shared_memory, BurstWakes), False),
    "peis, uvloop": (peis_local, True),
    "iceoryx2, uvloop": (iceoryx2_ipc, True),
    "Zenoh, direct": (partial(zenoh_shared_memory, DirectWakes), True),
    "Zenoh, tuned": (partial(zenoh_session, BurstWakes), True),
    "Mosquitto, aiomqtt": (mosquitto, False),
    "blocking pyzmq": (blocking_pyzmq, False),
}
KEYED = {
    "peis, the ecology's key": (lambda *arguments: peis_keyed(None, *arguments), True),
    "peis, a granted key": (lambda *arguments: peis_keyed("driver", *arguments), True),
}
