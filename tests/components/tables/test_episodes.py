import tracemalloc

import pytest
from peis_components.tables import packed
from peis_components.tables.episodes import read_episodes

import peis

TABLE = "object;in_size;out_far\nbäll;1,234;2\nbox;3;4\n"


@pytest.mark.parametrize(
    ("encoding", "remedy"),
    [("utf-8", "or set --encoding"), ("latin-0x", "there is no --encoding"), ("cp1252", "Set --decimal")],
)
def test_a_remedy_names_the_commands_option(tmp_path, encoding, remedy):
    (tmp_path / "a.csv").write_text(TABLE, "cp1252")
    with pytest.raises(peis.Invalid, match=remedy):
        read_episodes(tmp_path / "a.csv", encoding, None, print)


def test_a_table_is_not_held_row_by_row(tmp_path, monkeypatch):
    monkeypatch.setattr(packed, "_BLOCK", 64)

    def sizes(count):
        text = "object,in_size,out_far\n" + "".join(f"thing {n % 7},{n / 7},{n / 3}\n" for n in range(count))
        (tmp_path / "a.csv").write_text(text)
        tracemalloc.start()
        tries = read_episodes(tmp_path / "a.csv", "utf-8", None, print)[0][""]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert list(tries.inputs) == [{"size": n / 7} for n in range(count)]
        return len(text), peak

    (small_text, small), (large_text, large) = sizes(1024), sizes(2048)
    assert large - small < 8 * (large_text - small_text)  # rows as objects take 30 times their text
