"""What the commands show of a home whose components and tasks have an instance for each room."""

from lab import wait_for
from showroom import ROOMS, up


def test_the_commands_show_and_stop_instances(lab):
    up(lab, ROOMS)

    def states():
        return [row["state"] for row in lab.json("ls") if row["name"].startswith("lights.")]

    wait_for(lambda: states() == ["running", "running"])
    assert lab.peis("link", "lights.bath/lamps").split()[2:] == ["lights.bath/lamps", "bath-lamp/state"]
    tasks = [line.split()[0] for line in lab.peis("top").splitlines() if line.startswith("light")]
    assert "light.bath" in tasks
    assert "light" not in tasks

    lab.peis("stop", "lights")
    wait_for(lambda: states() == ["stopped", "stopped"])
    wait_for(lambda: "room=bath), but lights.bath was stopped by hand" in lab.peis("task", "ls"))
    lab.peis("start", "lights")
    wait_for(lambda: states() == ["running", "running"])
