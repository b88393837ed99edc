"""Boards on a pseudo-terminal, and the things whose tags they see."""

import asyncio
import os
import signal
import subprocess
import tty

import pytest
from lab import ROOT, eventually, is_gone, is_value, need_program, ports_of, state_is, task_is, until
from peis_devices.serial.lines import frame

import peis


class Cable:
    """A link to a pseudo-terminal, as /dev/serial/by-id has to a real port."""

    def __init__(self, lab):
        self.path, self._ends = lab.folder / "usb-board", ()
        lab.cleanups.callback(self.unplug)

    def plug(self):
        self.board, host = self._ends = os.openpty()
        tty.setraw(host)
        self.path.symlink_to(os.ttyname(host))

    def unplug(self):
        self.path.unlink(missing_ok=True)
        for each in self._ends:
            os.close(each)
        self._ends = ()


class Board:
    """Answers from the event loop, and keeps the commands that it got."""

    def __init__(self, cable, description, checked=False):
        self.cable, self.description, self.checked, self.commands, self._rest = cable, description, checked, [], b""
        cable.plug()
        asyncio.get_running_loop().add_reader(cable.board, self._hear)

    def say(self, *lines):
        for line in lines:
            os.write(
                self.cable.board,
                line if isinstance(line, bytes) else frame(line) if self.checked else f"{line}\r\n".encode(),
            )

    def _hear(self):
        *lines, self._rest = (self._rest + os.read(self.cable.board, 4096)).split(b"\n")
        for verb, *words in (line.decode().rpartition("*")[0].split() for line in lines):
            if verb == "who":
                self.say(*self.description, "ready")
            else:
                self.commands += [" ".join([verb, *words[1:]])] * (verb != "ping")
                self.say(f"no {words[0]} too hot" if "86" in words[1:] else f"ok {words[0]}")


@pytest.fixture
def cable(lab, monkeypatch):
    cable = Cable(lab)
    monkeypatch.setenv("BOARD", str(cable.path))
    return cable


def up(lab):
    return lab.spawn("up", ROOT / "configs" / "serial.yaml", "--ecology", "default")


async def test_the_example_sketch_survives_replugging(lab, cable, me):
    need_program("g++")
    sketch = ROOT / "examples" / "greenhouse" / "greenhouse.ino"
    subprocess.run(
        ["g++", "-x", "c++", "-include", ROOT / "tests" / "support" / "arduino.h", sketch, "-o", "board"],
        cwd=lab.folder,
        check=True,
    )
    up(lab)
    assert "No such file" in (await state_is(me, "usb", "waiting"))["reason"]
    assert not await me.find("usb/@listed")
    for _ in range(2):
        cable.plug()
        os.write(cable.board, b"\xfe\x00boot")
        with subprocess.Popen(["./board"], cwd=lab.folder, stdin=cable.board, stdout=cable.board) as board:
            try:
                await is_value(me, "greenhouse/temperature", 21.3)
                await task_is(me, "watch", "running", using="greenhouse")
                await is_value(me, "greenhouse/lamp", False)
                await me.set("greenhouse/lamp", True)
                assert (await me.get("greenhouse/lamp")).value is True
                assert await me.call("greenhouse/uptime") > 0
                async with me.subscribe("greenhouse/button") as presses:
                    lab.write("pressed", "")
                    assert (await anext(presses)).value == "single"
                    (lab.folder / "pressed").unlink()

                board.send_signal(signal.SIGSTOP)
                with pytest.raises(peis.Timeout):
                    await me.set("greenhouse/lamp", False, timeout=0.3)
                assert "does not answer" in (await state_is(me, "greenhouse", "waiting"))["reason"]
                board.send_signal(signal.SIGCONT)
                assert await until(me, "greenhouse/lamp") is True, "a command never runs late"
            finally:
                board.kill()
        cable.unplug()
        await state_is(me, "greenhouse", "waiting")  # the task may still be waiting from the freeze
        await task_is(me, "watch", "waiting")
        assert not await me.find("greenhouse/**")
        with pytest.raises(peis.Refused):
            await me.set("greenhouse/lamp", True)


@pytest.mark.parametrize("checked", [False, True])
async def test_noise_costs_its_own_line(lab, cable, me, checked):
    ports = ["out t Temperature unit=°F", "set goal Setpoint unit=°F", "action say Text", 'out d Open at="big door"']
    board = Board(cable, ["hello a/b", *ports], checked)
    process = up(lab)
    await state_is(me, "a%2Fb")
    assert (await ports_of(me, "a%2Fb"))["d"]["properties"] == {"device": "a/b", "room": "greenhouse", "at": "big door"}
    noise = [
        b"\xff\xfe\n",
        b"= t 1\x002\n",
        b"x" * 9000 + b"\n",
        b"= t 99*00\n",
        "= t warm",
        "= d 7",
        "= what 1",
        "rst:0x1",
    ]
    noise += [b"= t 99\n"] * checked
    board.say("= t 68", *noise, "= d 1")
    await is_value(me, "a%2Fb/d", True)
    assert (await me.get("a%2Fb/t")).value == 20
    board.say("# the end")
    await eventually(lambda: "the end" in process.output())
    assert process.output().count("ignoring the line") == len(noise)

    board.say(b"hello a/b+20\n", *ports, "ready") if checked else await me.call("a%2Fb/@control", "restart")
    await eventually(lambda: process.output().count('"a/b" is on') > 1)
    await state_is(me, "a%2Fb")
    assert "+20" not in repr(await me.find("*/@member"))
    await me.set("a%2Fb/goal", 20)
    await me.call("a%2Fb/say", "hello there")
    with pytest.raises(peis.Refused, match="too hot"):
        await me.set("a%2Fb/goal", 30)
    for text in ("a\ncall 1 explode", "x" * 60):
        with pytest.raises(peis.Refused):
            await me.call("a%2Fb/say", text)
    assert board.commands == ["set goal 68", "call say hello there", "set goal 86"]
    asyncio.get_running_loop().remove_reader(cable.board)


async def test_a_board_s_keys_are_retyped(lab, cable, me):
    board = Board(cable, ["hello pot", "set relay Switch", "out t Quantity unit=°F", "out n Quantity"])
    retype = "{pot/relay: Heating, pot/t: Temperature, pot/n: Leak, pot/nope: Leak}"
    file = f"components: {{usb: {{use: serial, with: {{port: '${{BOARD}}', retype: {retype}}}}}}}"
    process = lab.spawn("up", lab.write("a.yaml", file))
    await state_is(me, "pot")
    ports = await ports_of(me, "pot")
    assert [ports[key]["type"] for key in ("relay", "t", "n")] == ["Heating", "Temperature", "Quantity"]
    assert [ports[key].get("writable", False) for key in ("relay", "t")] == [True, False]
    await is_value(me, "usb/@listed", True)
    board.say("= t 68")
    await is_value(me, "pot/t", 20)
    await me.set("pot/relay", True)
    assert board.commands == ["set relay 1"]
    await eventually(lambda: 'cannot retype "pot/n" as Leak' in process.output() and '"pot/nope"' in process.output())
    asyncio.get_running_loop().remove_reader(cable.board)


@pytest.mark.parametrize("role", ["out", "event"])
async def test_a_thing_is_there_while_its_tag_is(lab, cable, me, role):
    board = Board(cable, ["hello greenhouse", f"{role} tag Tag"])
    process = up(lab)
    await state_is(me, "greenhouse")
    await is_value(me, "shelf/@listed", True)
    for _ in range(2):
        board.say("= tag 0042")
        await eventually(lambda: "'0042', which is not among the things" in process.output())
        board.say("= tag 04a31b2c")
        await is_value(me, "tomato/weight", 2.4)
        await is_value(me, "tomato/kind", "plant")
        ports = await ports_of(me, "tomato")
        assert (ports["weight"]["type"], ports["thing"]["properties"]["kind"]) == ("Mass", "plant")
        board.say(*["= tag"] * (role == "out"))
        await is_gone(me, "tomato/@member")
    asyncio.get_running_loop().remove_reader(cable.board)


def test_tags_that_look_like_numbers_stay_as_typed(lab):
    from peis.ecology.file.load import load

    file = "components:\n  a: {use: tags, with: {readers: [r/t], things: {0042: {}, 12e3: {}, 0x1F: {}, 77: {}}}}"
    assert list(load(lab.write("a.yaml", file)).components["a"].settings["things"]) == ["0042", "12e3", "0x1F", "77"]
