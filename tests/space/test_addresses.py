from fnmatch import fnmatchcase
from random import Random
from unittest import mock
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

import peis
from peis.space import address, limits, partial
from peis.space.address import Trie, check_address, check_name, check_pattern
from peis.space.spelling import resolve, with_owners


def matches(pattern, address):
    if not pattern:
        return not address
    visible = bool(address) and not address[0].startswith("@")
    if pattern[0] == "**":
        return matches(pattern[1:], address) or (visible and matches(pattern, address[1:]))
    fits = visible and fnmatchcase(address[0], pattern[0]) if "*" in pattern[0] else address[:1] == pattern[:1]
    return fits and matches(pattern[1:], address[1:])


def paths(levels):
    return st.sets(st.lists(st.sampled_from(levels), min_size=1, max_size=5).map("/".join), max_size=12)


@given(paths(["a", "b", "@c", "*", "**", "a*", "*c", "a*a"]), paths(["a", "b", "@c", "aa", "ac"]))
def test_both_searches_agree_with_the_definition(patterns, addresses):
    by_pattern, by_address = Trie(), Trie()
    for trie, items in ((by_pattern, patterns), (by_address, addresses)):
        for item in items | {"b/b/b/b/b/b"}:
            trie.add(item, item)
        trie.remove("b/b/b/b/b/b", "b/b/b/b/b/b")
    pairs = sorted((p, a) for p in patterns for a in addresses if matches(p.split("/"), a.split("/")))
    assert sorted((p, a) for a in addresses for p in by_pattern.covering(a)) == pairs
    assert sorted((p, a) for p in patterns for a in by_address.select(p)) == pairs


def test_a_run_of_double_stars_does_not_blow_up():
    trie = Trie()
    trie.add("**/a/" * 15 + "b", "pattern")
    assert trie.covering("a/" * 31 + "c") == []


@given(st.text(min_size=1, max_size=30))
def test_an_escaped_name_is_one_level_and_can_be_read_back(name):
    check_name(peis.escape(name))
    assert unquote(peis.escape(name), "latin-1") == name


def test_spaces_dots_and_accents_are_kept():
    assert peis.escape("Küche 2.OG/50% *") == "Küche 2.OG%2F50%25 %2A"


@pytest.mark.parametrize(
    ("check", "text", "complaint"),
    [
        (check_name, "a/b", "a%2Fb"),
        (check_name, "", "empty"),
        (check_address, "fridge", "an owner and a key"),
        (check_address, "a//b", "empty level"),
        (check_address, "a/*", "only a pattern"),
        (check_address, "a/b\n", "control character"),
        (check_address, "a/" + "b" * 2000, "over 1024"),
        (check_pattern, "a/temp**", "whole levels"),
        (check_pattern, "a/@st*", "in full"),
        (check_pattern, "kitchen*", "an owner and a key"),
    ],
)
def test_a_bad_name_says_what_is_wrong(check, text, complaint):
    with pytest.raises(peis.Error, match=complaint):
        check(text)


@given(
    st.text("ab*", min_size=1, max_size=6).filter(lambda text: "**" not in text), st.text("ab", min_size=1, max_size=6)
)
def test_a_partial_wildcard_matches_as_in_a_shell(pattern, level):
    trie = Trie()
    trie.add(pattern, pattern)
    assert bool(trie.covering(level)) == fnmatchcase(level, pattern)


def test_many_stars_in_a_level_do_not_blow_up():
    trie = Trie()
    trie.add("*a" * 400 + "*b*/c", "pattern")
    assert trie.covering("a" * 1000 + "/c") == []


KNOWN = [
    "kitchen%2Flamp/state",
    "50%25 dimmer/level",
    "50%2520/x",
    "Küche/Temp",
    "hall/lamp",
    "Hall/lamp",
    "a%2Fb/c",
    "a/b%2Fc",
]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("kitchen/lamp/state", "kitchen%2Flamp/state"),
        ("Kitchen%2flamp/STATE", "kitchen%2Flamp/state"),
        ("50% dimmer/level", "50%25 dimmer/level"),
        ("50%20/x", "50%2520/x"),
        ("ku\u0308che/temp", "Küche/Temp"),
        ("Hall/lamp", "Hall/lamp"),
        ("a%2Fb/c", "a%2Fb/c"),
        ("cellar/lamp", "cellar/lamp"),
    ],
)
def test_an_address_may_be_typed_as_people_know_it(typed, meant):
    assert resolve(typed, KNOWN) == meant


@pytest.mark.parametrize(
    ("typed", "choices"), [("HALL/lamp", '"Hall/lamp" or "hall/lamp"'), ("a/b/c", '"a%2Fb/c" or "a/b%2Fc"')]
)
def test_an_ambiguous_address_gives_the_choices(typed, choices):
    with pytest.raises(peis.Invalid, match=choices):
        resolve(typed, KNOWN)


def test_an_owner_may_span_levels_as_typed():
    owners = ["kitchen", "kitchen%2Flamp", "kitchenette", "%2A"]
    assert with_owners("Kitchen/lamp/*", owners) == ["kitchen%2Flamp/*", "kitchen/lamp/*"]
    assert with_owners("*/state", owners) == []


@given(
    paths(["a", "b", "@c", "*", "**", "aa*", "*ac", "a*", "*aac*"]), paths(["a", "b", "@c", "aa", "ac", "aac", "aaca"])
)
def test_the_indexes_change_no_result(patterns, addresses):
    with (
        mock.patch.multiple(address, _SHORT_WALK=0, _CHECK=0.25, _SCANS=0),
        mock.patch.object(partial, "_FEW", 0),
    ):
        by_pattern, by_address = Trie(), Trie()
        for each in patterns | {"b*b/a"}:
            by_pattern.add(each, each)
        by_pattern.remove("b*b/a", "b*b/a")
        by_address.add("aac/gone", "gone")
        assert by_address.select("**/*gone") == ["gone"]
        for each in addresses:
            by_address.add(each, each)
        by_address.remove("aac/gone", "gone")
        pairs = sorted((p, a) for p in patterns for a in addresses if matches(p.split("/"), a.split("/")))
        assert sorted((p, a) for a in addresses for p in by_pattern.covering(a)) == pairs
        assert sorted((p, a) for p in patterns for a in by_address.select(p)) == pairs


@pytest.mark.parametrize("pattern", ["**/lamp", "**/*amp*", "*/*/lamp", "a/**"])
@pytest.mark.parametrize("seed", range(5))
def test_searches_in_slices_find_all_that_stays_while_the_rest_comes_and_goes(pattern, seed):
    random, trie = Random(seed), Trie()
    staying = {f"a/{number}/lamp" for number in range(10)}
    passing = {f"a/{number}/{name}" for number in range(20) for name in ("ramp", "door", f"x{number}")}
    there = staying | passing
    for each in sorted(there):
        trie.add(each, each)
    with (
        mock.patch.multiple(address, _SHORT_WALK=0, _CHECK=0.25, _SCANS=0),
        mock.patch.object(limits, "SLICE", 2),
    ):
        given_up, search = trie.search(pattern), trie.search(pattern)
        next(given_up), next(given_up), given_up.close()
        with pytest.raises(StopIteration) as end:
            while next(search):
                each = random.choice(sorted(passing))
                (trie.remove if each in there else trie.add)(each, each)
                there ^= {each}
        assert staying <= set(end.value.value)
        assert set(trie.select(pattern)) == {each for each in there if matches(pattern.split("/"), each.split("/"))}
