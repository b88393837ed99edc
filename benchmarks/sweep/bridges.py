"""The bridges, until every device's value has arrived: with a real Mosquitto, and stand-ins for the other servers."""

import asyncio
import json
import logging
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path

import peis_devices.site
from broker import THERMOMETER, Broker
from lab import Lab, eventually
from peis_devices.home_assistant import HomeAssistant
from peis_devices.mqtt import Mqtt
from ros import Ros
from site_parts import Thermometer
from two_sites import Wire
from websockets.asyncio.server import serve

import peis
from peis.runtime.component.host import Host
from peis.testing import Ecology, in_memory
from sweep import case

AIR = {"device_class": "temperature", "unit_of_measurement": "°C"}


async def all_are(me, pattern, size, value):
    async with me.subscribe(pattern) as updates:
        arrived = set()
        async for update in updates:
            if update.value == value:
                arrived.add(update.address)
            if len(arrived) == size:
                return


@asynccontextmanager
async def joined():
    async with peis.join("reader") as me, Host() as host:
        ecology = Ecology(me, host)
        yield ecology
        await ecology.remove("bridge")


@case("MQTT: finding announced devices", "Python", 60, "devices")
async def discovery(size, meter):
    with closing(Lab(Path.cwd())) as lab:
        broker = Broker(lab, "log_type none")
        for number in range(size):
            device = {"ids": [f"d{number}"], "name": f"sensor {number}", "sa": f"room {number // 3}"}
            config = AIR | {"stat_t": f"d{number}/air", "dev": device}
            broker.send_many([(f"homeassistant/sensor/d{number}/air/config", config), (f"d{number}/air", "20")])
        async with joined() as ecology:
            with meter:
                await ecology.add("bridge", Mqtt(host="127.0.0.1", port=broker.port))
                await all_are(ecology.me, "*/air", size, 20)
            with meter("MQTT: five new readings of each", "Python"):
                for reading in range(21, 26):
                    for number in range(size):
                        broker.post(f"d{number}/air", str(reading))
                    await all_are(ecology.me, "*/air", size, reading)


@case("MQTT: finding Zigbee2MQTT's devices", "Python", 60, "devices")
async def zigbee(size, meter):
    with closing(Lab(Path.cwd())) as lab:
        broker = Broker(lab, "log_type none")
        broker.pair({f"sensor {number}": THERMOMETER for number in range(size)})
        broker.send_many((f"zigbee2mqtt/sensor {number}", {"temperature": 20}) for number in range(size))
        async with joined() as ecology:
            with meter:
                await ecology.add("bridge", Mqtt(host="127.0.0.1", port=broker.port))
                await all_are(ecology.me, "*/temperature", size, 20)


class Dial(peis.Component):
    level = peis.Writable(float, default=20, saved=False)


@case("MQTT: exporting components", "Python", 60, "components")
async def export(size, meter):
    names = [f"dial{number}" for number in range(size)]
    with closing(Lab(Path.cwd())) as lab:
        broker = Broker(lab, "log_type none")

        async def all_say(text):
            """Wait until the broker has had this state from every component."""
            said, heard = set(), 0
            while len(said) < size:
                await asyncio.sleep(0.05)
                news = broker.heard[heard:]
                heard += len(news)
                said |= {each.topic for each in news if "/component/" in each.topic and each.payload.startswith(text)}
            broker.heard.clear()

        async with joined() as ecology:
            for name in names:
                await ecology.add(name, Dial())
            with meter:
                await ecology.add("bridge", Mqtt(host="127.0.0.1", port=broker.port, export=names))
                await all_say(b"20")
            with meter("MQTT: a command to each, and its new state", "Python"):
                for name in names:
                    broker.post(f"peis/sweep/bridge/set/component/{name}/level", "21")
                    await ecology.until(f"{name}/level", 21)
                await all_say(b"21")
            with meter("MQTT: each of them stops", "Python"):
                for name in names:
                    await ecology.remove(name)
                await all_say(b"offline")
            await ecology.remove("bridge")
            await ecology.add("last", Dial())
            broker.heard.clear()
            with meter("MQTT: starting again without them", "Python"):
                await ecology.add("bridge", Mqtt(host="127.0.0.1", port=broker.port, export=[*names, "last"]))
                await eventually(lambda: any(each.topic.endswith("/component/last") for each in broker.heard))


ROS_SENSORS = """
from sensor_msgs.msg import Temperature
from rclpy.qos import DurabilityPolicy, QoSProfile
import os, time
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
sensors = [node.create_publisher(Temperature, f"air{number}", latched) for number in range(%d)]
for each in sensors:
    each.publish(Temperature(temperature=20.0))
print("published")
while rclpy.ok() and not os.path.exists("found"):
    time.sleep(0.1)
for each in sensors:
    each.publish(Temperature(temperature=21.0))
while rclpy.ok():
    time.sleep(0.1)
os._exit(0)
"""


@case("ROS 2: finding topics", "command line", 20, "topics")
async def ros2(size, meter):
    with closing(Lab(Path.cwd())) as lab:
        ros = Ros(lab)
        sensors = ros.node(ROS_SENSORS % size)
        await eventually(lambda: "published" in sensors.output())
        async with peis.join("reader") as me, asyncio.timeout(60):  # in time to delete the namespace
            with meter:
                ros.up("{ecology: sweep, components: {ros: {use: ros2}}}")
                await all_are(me, "ros/air*", size, 20)
            with meter("ROS 2: a new reading of each", "command line"):
                Path("found").touch()
                await all_are(me, "ros/air*", size, 21)


@case("Home Assistant: finding its devices", "Python", 60, "devices")
async def home_assistant(size, meter):
    entities = [f"sensor.air_{number}" for number in range(size)]
    results = {
        "get_config": {"state": "RUNNING", "unit_system": {}},
        "config/area_registry/list": [{"area_id": each, "name": each} for each in entities],
        "config/device_registry/list": [{"id": each, "name": each[7:], "area_id": each} for each in entities],
        "config/entity_registry/list": [{"entity_id": each, "device_id": each} for each in entities],
        "entity/source": {},
    }
    listeners = []
    logging.getLogger("websockets").setLevel(logging.CRITICAL)  # it would report the bridge's leaving

    async def tell(news):
        socket, id = listeners[0]
        await socket.send(json.dumps({"type": "event", "id": id, "event": news}))

    async def answer(socket):
        await socket.send('{"type": "auth_required"}')
        await socket.recv()
        await socket.send('{"type": "auth_ok"}')
        async for text in socket:
            asked = json.loads(text)
            await socket.send(json.dumps({"type": "result", "id": asked["id"], "result": results.get(asked["type"])}))
            if asked["type"] == "subscribe_entities":
                listeners.append((socket, asked["id"]))
                await tell({"a": {each: {"s": "20", "a": AIR} for each in entities}})

    async with serve(answer, "127.0.0.1", 0, ping_interval=None) as server, joined() as ecology:
        with meter:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            await ecology.add("bridge", HomeAssistant(url=url, token="any"))
            await all_are(ecology.me, "*/sensor.air_*", size, 20)
        with meter("Home Assistant: ten new readings of each", "Python"):
            for reading in range(21, 31):
                for each in entities:
                    await tell({"c": {each: {"+": {"s": str(reading)}}}})
                await all_are(ecology.me, "*/sensor.air_*", size, reading)


@case("importing and reading a site", "Python", 100, "components")
@in_memory
async def site(_, size, meter):
    async with AsyncExitStack() as stack:
        wire = Wire(stack, Lab(Path.cwd()))
        peis_devices.site.Server = wire.client
        lab = await wire.site("lab", {"all": {"read": ["**"]}}, role="all", export=["*"])
        for number in range(size):
            await lab.add(f"sensor{number}", Thermometer(period=1000))
        with meter:
            home = await wire.site("home", **{"import": ["lab"]})
            await all_are(home.me, "*/temperature", size, 20)
