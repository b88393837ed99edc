import pytest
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
