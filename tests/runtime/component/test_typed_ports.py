"""Classes as types, ages that are passed on, and keywords that look like options."""

import asyncio
from dataclasses import dataclass, field

import msgspec
import numpy as np
import numpy.typing as npt
import pytest
from lab import state_is, task_is, until

import peis
from peis.ontology.classes import types_of
from peis.runtime.notation import parse_want, read_port
from peis.testing import in_memory


@dataclass
class Weighing:
    grams: float
    label: str = ""

    def __post_init__(self):
        if self.label == "cursed":
            raise KeyError("a fault in the class itself")


@dataclass
class Tared(Weighing):
    tare: float | None = None


class Snap(msgspec.Struct, rename="camel"):
    taken_by: str
    pixels: npt.NDArray[np.uint8]
    weighings: list[Weighing] = []


def source(type, **options):
    class Source(peis.Component):
        out = peis.Output(type, **options)

    return Source()


def sink(type, **options):
    class Sink(peis.Component):
        values = peis.Input(type, **options)
        seen = peis.Output("Flag")

        def setup(self):
            self.got = []

        async def run(self):
            async for t in self.values:
                self.got.append(t)
                self.seen.put(True, cause=t)

    return Sink()


def test_the_fields_of_a_class_give_its_shape():
    @dataclass
    class Mixed:
        either: int | str
        flags: tuple[bool, ...] = ()
        more: dict[str, int] = field(default_factory=dict)

    assert types_of(Snap)["Snap"].shape == {"takenBy": "text", "pixels": "array", "weighings?": "list"}
    assert types_of(Tared)["Tared"].shape == {"grams": "number", "label?": "text", "tare?": "number"}
    assert types_of(Mixed)["Mixed"].shape == {"either": "any", "flags?": "list", "more?": "any"}


@in_memory
async def test_a_task_links_a_child_class_and_the_reader_gets_instances(ecology):
    scales, reader = await ecology.add("scales", source(Tared)), await ecology.add("reader", sink(Weighing))
    scales.out.put(Tared(np.float32(5), tare=1))
    await ecology.start("weigh", "Flag", "Weighing")
    await ecology.until("reader/seen", True)
    assert [t.value for t in reader.got] == [reader.values.latest.value] == [Weighing(5)]
    assert (await ecology.me.get("scales/out")).value == {"grams": 5, "label": "", "tare": 1}


@in_memory
async def test_a_struct_carries_arrays_and_nested_classes(ecology):
    camera = await ecology.add("camera", source(Snap, event=True))
    reader = await ecology.add("reader", sink(Snap), links={"values": "camera/out"})
    await state_is(ecology.me, "reader")
    await camera.out.emit(Snap("me", np.eye(2, dtype=np.uint8), [Weighing(1)]))
    await ecology.until("reader/seen", True)
    snap = reader.got[0].value
    assert (snap.taken_by, snap.pixels.tolist(), snap.weighings) == ("me", [[1, 0], [0, 1]], [Weighing(1)])


@pytest.mark.parametrize("value", [Weighing("heavy"), {"label": "x"}, 3, None])
@in_memory
async def test_a_misfit_cannot_be_put(ecology, value):
    scales = await ecology.add("scales", source(Weighing))
    with pytest.raises(peis.Invalid, match='the output "out" cannot be'):
        scales.out.put(value)


@pytest.mark.parametrize("value", [{"grams": "heavy"}, {"grams": 1, "label": "cursed"}, 3, None])
@in_memory
async def test_a_misfit_that_arrives_is_absent_and_is_logged_once(ecology, caplog, value):
    ecology.me.put("raw", {"grams": 1})
    reader = await ecology.add("reader", sink(Weighing), links={"values": "test/raw"})
    await ecology.until("reader/seen", True)
    for _ in range(3):
        ecology.me.put("raw", value)
        await asyncio.sleep(1)
    assert reader.values.latest is None
    await state_is(ecology.me, "reader", "waiting")
    ecology.me.put("raw", {"grams": 2})
    await ecology.until("reader/seen", True)
    assert [t.value for t in reader.got] == [Weighing(1), Weighing(2)]
    assert caplog.text.count("ignoring test/raw") == 1


def test_other_classes_are_no_types():
    with pytest.raises(peis.Invalid, match="a dataclass or a Struct"):
        peis.Input(float)


PARCELS = """
    from dataclasses import dataclass
    import peis

    @dataclass
    class Weighing:
        grams: float

    @dataclass
    class Temperature:
        degrees: float

    class Scales(peis.Component):
        def setup(self):
            self.out = self.add("out", peis.Output(Weighing))

        async def run(self):
            self.out.put(Weighing(3))
            await super().run()

    class Probe(peis.Component):
        out = peis.Output(Temperature)

    class Stat(peis.Component):
        reading = peis.Input("Temperature")
"""


def test_a_file_knows_a_class_that_comes_further_down(lab):
    lab.write("parcels.py", PARCELS)
    text = """
        types: {Gross: Weighing}
        components:
          logger: {run: [sleep, "9"], needs: [Weighing], provides: [Flag]}
          scales: {use: "parcels:Scales"}
          probe: {use: "parcels:Probe"}
        tasks:
          weigh: {want: [Weighing]}
    """
    lab.peis("check", lab.write("good.yaml", text))
    typo = lab.peis("check", lab.write("typo.yaml", text.replace("want: [Weighing]", "want: [Weighnig]")), code=1)
    assert 'Did you mean "Weighing"' in typo
    assert typo.count("unknown type") == 1


def test_check_finds_a_class_that_disagrees_with_a_reader(lab):
    lab.write("parcels.py", PARCELS)
    file = lab.write("bad.yaml", "components: {probe: {use: 'parcels:Probe'}, stat: {use: 'parcels:Stat'}}")
    assert "cannot read probe/out: it gives the fields degrees, not the shape number" in lab.peis("check", file, code=1)


async def test_a_command_can_want_a_class_that_no_file_knows(lab, me):
    lab.write("parcels.py", PARCELS)
    lab.spawn("up", lab.write("empty.yaml", "ecology: default"))
    await until(me, "*/@types")
    lab.spawn("run", "parcels:Scales")
    await state_is(me, "scales")
    await asyncio.to_thread(lab.peis, "task", "start", "weigh", "--want", "Weighing")
    await task_is(me, "weigh", "running", using="scales")


@in_memory
async def test_a_value_is_as_old_as_its_oldest_cause(ecology):
    me = ecology.me
    me.put("old", 1, age=5)
    me.put("new", 1, age=1)
    old, new = await me.get("test/old"), await me.get("test/new")
    await asyncio.sleep(1)
    for cause, age in [(new, 2), ([new, None, old], 6), ({"a": old}, 6), ((t for t in [new]), 2), ([], 0)]:
        me.put("made", 1, cause=cause)
        assert (await me.get("test/made")).age == pytest.approx(age)
    me.put("made", 1, cause=new, age=3)
    assert (await me.get("test/made")).age == pytest.approx(3)
    for wrong in (old.value, "old", [1]):
        with pytest.raises(peis.Invalid, match="a cause is a tuple"):
            me.put("made", 1, cause=wrong)


@in_memory
async def test_a_controller_stops_on_the_age_of_the_capture(ecology):
    await ecology.add("detector", sink("Data"), links={"values": "test/image"})
    controller = await ecology.add("controller", sink("Flag", max_age=1), links={"values": "detector/seen"})
    ecology.me.put("image", 1, age=2)
    await asyncio.sleep(0.5)
    assert controller.got == []
    ecology.me.put("image", 2, age=0.25)
    await ecology.until("controller/seen", True)
    assert controller.got[0].age == pytest.approx(0.25, abs=0.01)


async def test_each_event_of_a_burst_keeps_its_own_age_across_processes(lab, me):
    async with me.subscribe("relay/out") as events:
        body = """
            await me.get("probe/go")
            me.put("old", 0, age=1000)
            old = await me.get("relay/old")
            for cause in [None, old, None, None, old, old]:
                await me.emit("out", cause is old, cause=cause)
        """
        lab.member("relay", body)
        me.put("go", True)
        got = [await anext(events) for _ in range(6)]
    assert [t.age >= 1000 for t in got] == [t.value for t in got] == [False, True, False, False, True, True]


@pytest.mark.parametrize(
    ("port", "keyword", "advice"),
    [
        (peis.Input, "many", "peis.Inputs"),
        (peis.Input, "event", "either kind"),
        (peis.Input, "safe", "peis.Command"),
        (peis.Input, "at_least", "peis.Inputs"),
        *((peis.Input, each, '"max_age"') for each in ("maxage", "maxAge", "max_age_s", "max_aeg", "timeout")),
        (peis.Input, "optinal", '"optional"'),
        (peis.Output, "max_age", "peis.Input"),
        (peis.Inputs, "atmost", '"at_most"'),
        (peis.Inputs, "optional", "at_least=0"),
        (peis.Command, "safe_value", '"safe"'),
        (peis.Commands, "max_age", "peis.Input"),
        (peis.Output, "events", '"event"'),
        (peis.Output, "default", "peis.Writable"),
    ],
)
def test_a_keyword_that_looks_like_an_option_is_no_property(port, keyword, advice):
    with pytest.raises(peis.Invalid, match=f'"{keyword}".*{advice}'):
        port("Flag", **{keyword: 1})


@pytest.mark.parametrize("key", ["max-age", "Optional", "atleast", "writeable", "multiple", "Safe"])
def test_nor_is_it_in_a_file_or_a_want(key):
    with pytest.raises(peis.Invalid, match=key):
        read_port({"type": "Flag", key: 1})
    with pytest.raises(peis.Invalid, match=key):
        parse_want(f"Flag({key}=1)")


@pytest.mark.parametrize("name", ["room", "vent", "same", "max_range", "max_angle", "comment", "safety", "wall", "at"])
def test_plain_words_stay_properties(name):
    assert peis.Input("Flag", **{name: 1}).port.properties == read_port({"type": "Flag", name: 1}).properties != {}


@in_memory
async def test_many_sources_give_instances_and_a_misfit_among_them_is_missing(ecology):
    class Total(peis.Component):
        weighings = peis.Inputs(Weighing)
        total = peis.Output("Quantity")

        async def run(self):
            async for latest in self.weighings.changes():
                self.total.put(sum(t.value.grams for t in latest.values()), cause=latest)

    scales = [await ecology.add(f"scales{number}", source(Weighing)) for number in range(3)]
    total = await ecology.add("total", Total())
    await ecology.start("sum", "Quantity")
    scales[0].out.put(Weighing(1), age=5)
    scales[1].out.put(Weighing(2))
    scales[2].me.put("out", "garbage")
    await ecology.until("total/total", 3)
    assert total.weighings.missing == ["scales2/out"]
    assert (await ecology.me.get("total/total")).age >= 5


@dataclass
class Glow:
    level: int
    above: bool = False  # a word that conditions use too
    colour: tuple[int, int, int] = (0, 0, 0)


@dataclass
class Picture:
    pixels: np.ndarray


@pytest.mark.parametrize("port", [peis.Command, peis.Commands])
@in_memory
async def test_a_device_is_commanded_and_made_safe_with_instances(ecology, caplog, port):
    wish, safe, sent = Glow(9, True, (1, 2, 3)), Glow(0), []

    class Device(peis.Component):
        state = peis.Output(Glow, writable=True)

        @state.accept
        async def send(self, value):
            sent.append(value)
            self.state.put(value)

    class Commander(peis.Component):
        on_demand = True
        device = port(Glow, safe=safe)
        busy = peis.Output("Flag")

        async def run(self):
            self.busy.put(True)
            await self.device.set(wish)
            await super().run()

    await ecology.add("device", Device())
    commander = await ecology.add("commander", Commander())
    await ecology.start("show", "Flag")
    await asyncio.sleep(120)
    latest = commander.device.latest
    assert (latest if port is peis.Command else latest["device/state"]).value == wish
    assert (sent, commander.device.unmet) == ([wish], {})
    with pytest.raises(peis.Invalid):
        await commander.device.set({"level": "high"})
    await ecology.stop("show")
    await asyncio.sleep(120)
    assert sent == [wish, safe]
    assert [each for each in caplog.records if each.levelname == "ERROR"] == []


def test_a_safe_value_must_fit_the_class():
    with pytest.raises(peis.Invalid, match="safe"):
        peis.Command(Glow, safe=Glow(0, colour=(0, 0)))
    with pytest.raises(peis.Invalid, match="Use a list"):
        peis.Command(Picture, safe=Picture(np.zeros(3)))
