"""`peis init`."""

import asyncio
import logging
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import typer

from peis.cli.client import show
from peis.cli.files import CONFIGS, schema_text
from peis.errors import Error, Invalid
from peis.net.addresses import parse_ip

_TOKEN, _PASSWORD = "HASS_TOKEN", "MQTT_PASSWORD"
_SECRETS = {"token": _TOKEN, "password": _PASSWORD}


def init(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path(),
    home_assistant: Annotated[
        str | None, typer.Option(help=f"Write it for this Home Assistant. The token is ${_TOKEN}.", metavar="URL")
    ] = None,
    mqtt: Annotated[
        str | None,
        typer.Option(
            help=f"Write it for this broker: [mqtts://][USER@]HOST[:PORT], with ${_PASSWORD}.", metavar="HOST"
        ),
    ] = None,
    ca: Annotated[
        Path | None, typer.Option(help="Trust this authority of your own for https:// and mqtts://.", metavar="FILE")
    ] = None,
) -> None:
    """Write a starter ecology, or one for your home."""
    is_starter = home_assistant is None and mqtt is None
    names = ["ecology.yaml", *(["myhome.py"] if is_starter else []), "ecology.schema.json"]
    if existing := [str(folder / name) for name in names if (folder / name).exists()]:
        raise Error(f"{existing[0]} exists already. Give another folder: peis init FOLDER")
    bridges: dict[str, dict[str, Any]] = {}
    if mqtt is not None:
        bridges["broker"] = {"use": "mqtt", "with": _broker(mqtt)}
    if home_assistant is not None:
        token = _secret(_TOKEN, "A long-lived access token, from Security in your Home Assistant profile")
        bridges["hass"] = {"use": "home-assistant", "with": {"url": home_assistant, "token": token}}
    if ca:
        _trust(bridges, str(ca.resolve()))
    if is_starter:
        files = {name: (CONFIGS / "starter" / name).read_text("utf-8") for name in names[:-1]}
    else:
        files = {"ecology.yaml": _for_home(bridges)}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in (files | {names[-1]: schema_text()}).items():
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise Error(f"cannot write to {folder}: {error.strerror}") from None
    needed = [variable for each in bridges.values() for name, variable in _SECRETS.items() if name in each["with"]]
    first = f"With {' and '.join(needed)} in the environment, start" if needed else "Start"
    show(f"wrote {', '.join(names)}. {first} it with: peis up {folder / 'ecology.yaml'}")


def _secret(variable: str, question: str) -> str:
    """It is never an argument, which other users of the machine could see."""
    if secret := os.environ.get(variable):
        return secret
    if not sys.stdin.isatty():
        raise Error(f"{variable} is not set. Give it this: {question[0].lower()}{question[1:]}.")
    return str(typer.prompt(question, hide_input=True))


def _broker(address: str) -> dict[str, Any]:
    before, host = re.findall(r"(.*@|\w+://|)(.*)", address)[0]
    if "[" not in host and ":" in host and parse_ip(host):
        address = f"{before}[{host}]"
    try:
        parts = urlsplit(address if "://" in address else f"mqtt://{address}")
        settings: dict[str, Any] = {"host": parts.hostname, "port": parts.port, "tls": parts.scheme == "mqtts"}
    except ValueError:
        settings = {}
    if not settings.get("host") or parts.scheme not in ("mqtt", "mqtts"):
        raise Invalid("--mqtt takes HOST, HOST:PORT or USER@HOST, with mqtts:// before it for TLS")
    if parts.username:
        settings["username"] = user = unquote(parts.username)
        settings["password"] = unquote(parts.password or "") or _secret(_PASSWORD, f"The broker's password for {user}")
    return {name: value for name, value in settings.items() if value}


def _trust(bridges: dict[str, dict[str, Any]], ca: str) -> None:
    broker, hass = (bridges.get(name, {}).get("with", {}) for name in ("broker", "hass"))
    is_https = hass.get("url", "").strip().lower().startswith(("https:", "wss:"))
    if not (is_https or "tls" in broker):
        raise Invalid("--ca goes with --home-assistant https://... or --mqtt mqtts://...")
    if is_https:
        hass["ca"] = ca
    if "tls" in broker:
        broker["tls"] = {"ca": ca}


def _for_home(bridges: dict[str, dict[str, Any]]) -> str:
    from peis.ecology.file.classes import find_class
    from peis.ecology.starter.home_file import home_file
    from peis.ecology.starter.survey import survey

    built = {name: find_class(each["use"], Path())(**each["with"]) for name, each in bridges.items()}
    logging.disable(logging.WARNING)  # what stops the survey is told once, as its error
    # A home of its own keeps it apart from any ecology that runs, and leaves nothing behind.
    with tempfile.TemporaryDirectory() as home:
        os.environ["PEIS_HOME"] = home
        for name in ("PEIS_KEY", "PEIS_NETWORK", "PEIS_SEEDS"):
            os.environ.pop(name, None)
        devices = asyncio.run(survey(built))
    show(f"found {len(devices)} {'device' if len(devices) == 1 else 'devices'}")
    if "broker" in bridges and not any(each.bridge == "broker" for each in devices):
        show("No device announces itself on the broker. Turn on MQTT discovery in yours, or list them under `devices`.")
    for each in bridges.values():
        each["with"] |= {name: f"${{{variable}}}" for name, variable in _SECRETS.items() if name in each["with"]}
    if "hass" in bridges:  # a page's address may end in a code for logging in
        bridges["hass"]["with"]["url"] = bridges["hass"]["with"]["url"].partition("?")[0]
    return home_file(bridges, devices)
