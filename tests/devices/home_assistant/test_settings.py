import logging
import ssl
from types import SimpleNamespace

import pytest
from peis_devices.home_assistant import HomeAssistant
from peis_devices.home_assistant.connection import _cause, socket_address
from peis_devices.home_assistant.selection import Selection

import peis


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("homeassistant.local", "ws://homeassistant.local:8123/api/websocket"),
        (" HTTP://10.0.0.2:8123/ ", "ws://10.0.0.2:8123/api/websocket"),
        ("https://home.example/lovelace/0?edit=1", "wss://home.example/api/websocket"),
        ("[fd00::2]:80", "ws://[fd00::2]:80/api/websocket"),
        ("fd00::2", "ws://[fd00::2]:8123/api/websocket"),
        ("http://[fe80::2%25eth0]:8123", "ws://[fe80::2%eth0]:8123/api/websocket"),
        ("http://supervisor/core/websocket", "ws://supervisor/core/websocket"),
    ],
)
def test_an_address_is_taken_as_a_browser_shows_it(url, address):
    assert socket_address(url) == address


@pytest.mark.parametrize("url", ["", "mqtt://home", "http://home:port", "my home", "http://me:hunter2@home"])
def test_a_wrong_address_is_refused_and_not_repeated(url):
    with pytest.raises(peis.Invalid, match="`url`") as error:
        HomeAssistant(url=url, token="t")
    assert "hunter2" not in str(error.value)


def test_an_authority_is_not_ignored_for_an_address_that_has_no_tls():
    with pytest.raises(peis.Invalid, match="https"):
        HomeAssistant(url="homeassistant.local", token="t", ca="ca.crt")


def test_retype_asks_for_an_entity_in_place_of_a_device():
    with pytest.raises(peis.Invalid, match='"AC" is not an entity'):
        HomeAssistant(url="homeassistant.local", token="t", retype={"AC": "Heating"})


def test_a_wrong_scheme_or_a_missing_port_is_named():
    assert "http://" in _cause(ssl.SSLEOFError(), "wss://home:8123/api/websocket")
    assert "8123" in _cause(ConnectionRefusedError(), "ws://home/api/websocket")
    assert "8123" not in _cause(ConnectionRefusedError(), "ws://home:80/api/websocket")


async def test_what_is_renamed_stays_out_across_restarts_until_its_entry_goes(me, caplog):
    bridge = SimpleNamespace(me=me, name=me.name, log=logging.getLogger("hass"))

    async def joins(name, exclude):
        selection = Selection(bridge, [], exclude)
        await selection.load()
        is_wanted = selection.wants({"lock.door": "entity", name: "device"})
        await selection.review()
        return is_wanted

    assert not await joins("Door", ["Door"])
    assert not await joins("Gate", ["Door"])
    assert await joins("Gate", ["lock"])
    assert 'Did you mean "lock.*"?' in caplog.text
    assert not await joins("Test gate", ["Test *"])
    assert await joins("Gate", ["Test *"])
