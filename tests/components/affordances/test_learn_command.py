"""`peis learn`, on tables as people save them."""

import pytest
from lab import data_file
from peis_components import learning

TABLE = "object,label,in_round,in_size,in_legs,out_far\n" + "".join(
    f"{name},{'rolls' if round else 'slides'},{round}.{n},{size}.5,4,{10 * round + n / 10}\n"
    for name, round, size in (("ball", 1, 3), ("can", 1, 5), ("box", 0, 4), ("book", 0, 6))
    for n in range(4)
)


def test_a_table_is_learned_however_it_was_saved(lab):
    clean = lab.json("learn", lab.write("a.csv", TABLE), "--trials", 1)
    assert clean["methods"]["AffordanceLearner"] == {"score": 1, "error": None, "k": 2}
    model = learning.load(lab.folder / "a.npz")
    assert model.predict([[1.1, 9, 4]]) == model.classify_effect([[10]]) != model.predict([[0.1, 9, 4]])
    messy = TABLE.replace(",", ";").replace(".", ",").replace("object;label;in_round", "Object;Label;In Round")
    messy = "\ufeffMy pushes\n\n" + messy.replace("can;rolls", "Can ;Rolls", 1) + ";;;;;\ncup;rolls;1;;4;2\n"
    (lab.folder / "a.csv").write_bytes(messy.replace("\n", "\r\n").encode())
    assert lab.json("learn", "a.csv", "--trials", 1) == clean | {"model": "a.npz", "plot": "a.png"}


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        (TABLE.replace("1.2", "high", 1), "a.csv:4: in_round: 'high' is not a number"),
        (TABLE.replace("out_far", "far"), "out_*"),
        (TABLE.replace("in_size", "IN_ROUND"), "more than one column"),
        (TABLE.split("can")[0], "at least two objects"),
        (TABLE, "a.png exists, and peis did not make it"),
    ],
    ids=range(5),
)
def test_a_bad_table_is_named_and_nothing_is_overwritten(lab, table, complaint):
    lab.write("a.png", "precious")
    assert complaint in lab.peis("learn", lab.write("a.csv", table), code=1)


def test_real_taps_without_their_labels(lab):
    rows = [line.split(",") for line in data_file("learning/baltazar-tap.csv").read_text().splitlines()]
    table = lab.write("taps.csv", "\n".join(",".join([row[0], *row[2:]]) for row in rows))
    result = lab.json("learn", table, "--classes", 2, "--trials", 1, "--method", "paper")
    assert (result["rows"], result["measure"]) == (107, "agreement")
    assert isinstance(learning.load(lab.folder / "taps.npz"), learning.CrossModalLVQ)


ACTIONS = "object,action,in_shape,in_grip,out_far,out_sound\n" + "".join(
    f"{shape} {n},push,{shape},,{far + n / 100},{sound}\n{shape} {n},lift,{shape},{n},{1 - far + n / 100},\n"
    for shape, far, sound in (("ball", 1, "none"), ("box", 0, "scrape"))
    for n in range(4)
)


def test_each_action_gets_a_model_of_the_columns_that_it_fills(lab):
    table = ACTIONS.replace("push,box", "Push ,BOX", 1) + "cup,,cup,1,1,none\ncup,shake,cup,1,1,none\n"
    result = lab.json("learn", lab.write("a.csv", table), "--trials", 1, "--classes", 2)
    assert result["methods"]["AffordanceLearner"]["score"] == 1
    assert {action: each["rows"] for action, each in result["actions"].items()} == {"lift": 8, "push": 8, "shake": 1}
    model = learning.load_model(lab.folder / "a.npz")
    assert list(model.predict({"shape": "ball"})) == ["push"]
    said = model.predict({"shape": "ball", "grip": 1})
    assert said["push"].effect == {"far": pytest.approx(1, abs=0.1), "sound": "none"}
    assert said["lift"].effect == {"far": pytest.approx(0, abs=0.1)}


def test_a_model_takes_values_as_its_table_spelt_them(lab):
    rows = [
        f"{n},{stuff},{wet},{far + n / 100}"
        for n in range(4)
        for stuff in ("St. st.", "Wood")
        for wet, far in (("yes", 1), ("no", 0))
    ]
    lab.json("learn", lab.write("a.csv", "\n".join(["object,in_stuff,in_wet,out_far", *rows])), "--trials", 1)
    said = learning.load_model(lab.folder / "a.npz", "push").predict({"stuff": "St. st.", "wet": "Yes"})["push"]
    assert (said.effect["far"], said.unfamiliar) == (pytest.approx(1, abs=0.1), [])
