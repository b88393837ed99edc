"""Whatever is in trouble stays listed, with its reason, one click from the header."""

import json
import os
import re
import signal
import socket
from contextlib import contextmanager

import psutil
import pytest
from broker import Broker
from cable import Cable
from lab import SOAK, wait_for
from lan import Lan
from namespace import entrance
from pages import axe_faults, control, go, press, visit
from playwright.sync_api import expect
from showroom import furnish, up

HOME = """
ecology: default
components:
  wall: {use: parts:Thermometer}
  home: {use: mqtt, with: {host: 127.0.0.1, port: PORT}}
"""

HOSTS = """
ecology: default
network: NETWORK
components:
  clock: {use: clock, host: hub}
  lamp: {use: "household:Slow", host: shed}
"""


@contextmanager
def frozen(pid):
    process = psutil.Process(pid)
    process.suspend()
    try:
        yield
    finally:
        if process.is_running():
            process.resume()


def is_listed(page, name, reason):
    expect(page.locator(".health")).to_contain_text("in trouble")
    page.locator(".health").click()
    expect(page.locator(".trouble", has=page.locator(".title", has_text=name))).to_contain_text(re.compile(reason))


def is_well(page):
    expect(page.locator(".health")).to_have_class(re.compile("running"))


def test_the_header_is_green_only_while_every_process_and_the_broker_are_well(lab, page):
    broker = Broker(lab)
    supervisor = up(lab, HOME.replace("PORT", str(broker.port)))
    console = visit(lab, page)

    def pid_of(pattern):
        return console.json("GET", f"/tuples?pattern={pattern}/@member")[0]["value"]["pid"]

    is_well(page)
    broker.stop()
    is_listed(page, "home", str(broker.port))
    broker.start()
    is_well(page)

    with frozen(pid_of("configurator*")):
        is_listed(page, "configurator", "does not answer")
    is_well(page)
    with frozen(supervisor.pid):
        is_listed(page, "peis up", "nothing restarts")
    is_well(page)

    go(page, "Hosts")
    row = page.locator(".host tr", has_text="wall")
    with frozen(pid_of("wall")):
        expect(row).to_contain_text("does not answer")
        is_listed(page, "wall", "does not answer")
    is_well(page)

    (lab.folder / "parts.py").write_text("raise OSError('the disk is gone')")
    os.kill(pid_of("wall"), signal.SIGKILL)
    is_listed(page, "wall", "peis logs wall")
    assert axe_faults(page) == []
    page.locator(".trouble").get_by_role("link", name="wall").click()
    expect(page.locator(".log")).to_contain_text("the disk is gone")
    go(page, "Hosts")
    expect(row).to_contain_text(re.compile("It has ended . times"))


@pytest.mark.long
def test_an_open_window_is_no_trouble_but_a_task_with_no_provider_and_a_slow_start_are(lab, page):
    text = """
        ecology: default
        components:
          window: {use: "household:Slow", with: {type: Open, on: true}, device: box}
          wall: {use: parts:Thermometer, when: {window/state: false}, device: box}
        tasks:
          watch: {want: [Temperature], start: true}
          damp: {each: room, want: [{type: Humidity, room: <room>}], start: true}
        """
    up(lab, text)
    console = visit(lab, page)
    go(page, "Home")
    expect(control(page, "window/state")).to_be_visible()
    expect(page.locator(".health")).to_have_text("1 task waits")
    page.locator(".health").click()
    expect(page.locator(".trouble")).to_contain_text(["The task damp"])
    console.json("POST", "/tasks/damp/stop")
    is_well(page)
    assert console.json("GET", "/tasks/watch")["state"] == "waiting"

    with (lab.folder / "household.py").open("a") as file:
        print("import sys, time; time.sleep(100 if 'box' in sys.argv else 0)", file=file)
    lab.spawn("restart", "--process", "window")
    expect(page.locator(".health")).to_have_text("1 starting")
    if SOAK:
        is_listed(page, "box", "has been starting for over")


def test_a_host_that_is_cut_off_stays_listed_with_its_devices(lab, page):
    network = {"mdns": False, "seeds": ["10.77.0.1", "10.77.0.2"]}
    lan = Lan(lab)
    hub, shed = lan.host(**network), lan.host(**network)
    furnish(lab)
    lab.write("hosts.yaml", HOSTS.replace("NETWORK", json.dumps(network)))
    shed.inside += ["unshare", "--uts", "sh", "-c", 'echo shed > /proc/sys/kernel/hostname && exec "$@"', "sh"]
    for name, host in (("hub", hub), ("shed", shed)):
        host.up("hosts.yaml", "--host", name)
    console = hub.start("peis", "console", "--port", "7441")
    token = wait_for(lambda: re.search(r"token=(\S+)", console.output()))[1]
    inside = entrance(lab, hub.inside[-1])
    cable = Cable(lab, 7441, lambda address: inside(socket.create_connection, address))
    page.goto(f"http://127.0.0.1:{cable.port}/home?token={token}")
    lamp = control(page, "lamp/state")
    expect(lamp.get_by_role("switch")).to_be_enabled()
    is_well(page)

    shed.drop("iifname eth0")
    hub.drop("iifname eth0")
    expect(lamp.locator(".shown")).to_have_text("unknown")
    expect(lamp).to_contain_text("it is lost")
    is_listed(page, "The host shed", "stopped answering .* ago.*lamp")
    go(page, "Hosts")
    expect(page.locator(".host", has_text="shed")).to_contain_text(re.compile("lamp.*stopped answering"))

    for host in (shed, hub):
        host.drop()
    is_well(page)
    go(page, "Home")
    press(lamp.get_by_role("switch"))
    expect(lamp.locator(".shown")).to_have_text("on")
