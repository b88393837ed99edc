import pytest
from peis_devices.home_assistant import HomeAssistant
from peis_devices.home_assistant.connection import socket_address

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
