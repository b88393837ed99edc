"""A real Home Assistant, which `make home-assistant` installs. It reaches for the internet, so it gets a namespace."""

import http.client
import itertools
import json
import signal
import socket
from contextlib import ExitStack, closing, suppress
from urllib.parse import urlencode

from lab import ROOT, missing, wait_for
from namespace import Namespace
from websockets.sync.client import connect

INSTALLED = ROOT / ".venv" / "home-assistant"
PORT = 8123
URL = f"http://127.0.0.1:{PORT}"
PATIENCE = 180  # for a start on a busy machine


class HomeAssistant:
    def __init__(self, lab, namespace=None, units="metric", **configuration):
        """Keywords are sections of its configuration.yaml, such as `demo=None`."""
        if not (INSTALLED / "ready").exists():
            missing("`make home-assistant`")
        self.lab, self.namespace, self.token = lab, namespace or Namespace(lab), None
        self.folder = lab.folder / "home assistant"
        self.folder.mkdir()
        place = {"name": "Test", "latitude": 0, "longitude": 0, "elevation": 0, "time_zone": "UTC"}
        sections = dict.fromkeys(("api", "websocket_api", "config", "onboarding"))
        sections |= {"homeassistant": place | {"unit_system": units}} | configuration
        (self.folder / "configuration.yaml").write_text(json.dumps(sections))
        self._connection = lab.cleanups.enter_context(ExitStack())
        self._ids = itertools.count(1)
        self.start()

    def start(self):
        self.process = self.namespace.start(INSTALLED / "bin" / "hass", "--config", self.folder, "--skip-pip")
        self.process.terminate = self.process.kill  # as a test ends, it would wait for our own connection
        is_new = self.token is None
        wait_for(lambda: self._answers("/api/onboarding" if is_new else "/api/"), PATIENCE)
        self.token = self.token or self._onboard()
        sock = self.namespace.call(socket.create_connection, ("127.0.0.1", PORT))
        opening = connect(f"ws://127.0.0.1:{PORT}/api/websocket", sock=sock, max_size=None, ping_interval=None)
        self._socket = self._connection.enter_context(opening)
        self._socket.recv()
        self._socket.send(json.dumps({"type": "auth", "access_token": self.token}))
        assert json.loads(self._socket.recv())["type"] == "auth_ok"
        wait_for(lambda: self.ask("get_config")["state"] == "RUNNING", PATIENCE)
        if is_new:
            self.token = self.ask("auth/long_lived_access_token", client_name="peis", lifespan=1)

    def stop(self):
        self._connection.close()
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(60)

    def _answers(self, path):
        assert self.process.poll() is None, self.process.output()
        with suppress(OSError, LookupError):
            return self.http("GET", path)

    def _onboard(self):
        client = {"client_id": f"{URL}/"}
        user = {"name": "test", "username": "test", "password": "test-only", "language": "en"}
        code = self.http("POST", "/api/onboarding/users", client | user)["auth_code"]
        form = urlencode(client | {"grant_type": "authorization_code", "code": code})
        return self.http("POST", "/auth/token", form)["access_token"]

    def http(self, method, path, body=None):
        """Use its REST API. A body that is text is sent as a form."""
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        if isinstance(body, str):
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        elif body is not None:
            body = json.dumps(body)
        with closing(http.client.HTTPConnection("127.0.0.1", PORT, timeout=60)) as connection:
            self.namespace.call(connection.connect)
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            if response.status >= 400:
                raise LookupError(f"{path}: {response.status} {response.read()}")
            return json.load(response)

    def ask(self, type, **fields):
        """Use its WebSocket API."""
        self._socket.send(json.dumps({"id": next(self._ids), "type": type, **fields}))
        answer = json.loads(self._socket.recv(60))
        assert answer["success"], answer
        return answer["result"]

    def state(self, entity):
        return self.http("GET", f"/api/states/{entity}")["state"]

    def report(self, entity, state, **attributes):
        """Stand for an integration that gives an entity this state."""
        self.http("POST", f"/api/states/{entity}", {"state": str(state), "attributes": attributes})

    def call(self, service, entity, **data):
        domain, name = service.split(".")
        self.ask("call_service", domain=domain, service=name, service_data=data, target={"entity_id": entity})

    def revoke(self, token):
        """It hangs up on us too, with no answer."""
        request = {"id": next(self._ids), "type": "auth/delete_refresh_token", "refresh_token_id": token}
        self._socket.send(json.dumps(request))

    def bridge(self, components=(), tasks=(), **settings):
        """Start an ecology with a bridge to it, and wait until that has listed its devices."""
        bridge = {"use": "home-assistant", "with": {"url": URL, "token": self.token, **settings}}
        ecology = {"components": {"hass": bridge, **dict(components)}, "tasks": dict(tasks)}
        process = self.namespace.start("peis", "up", self.lab.write("home.json", json.dumps(ecology)))
        wait_for(lambda: f"{PORT} has " in process.output() and "are up" in process.output(), PATIENCE)
        return process

    def connect_mqtt(self, port):
        """Add its MQTT integration, for a broker in its namespace."""
        flow = self.http("POST", "/api/config/config_entries/flow", {"handler": "mqtt"})
        settings = {
            "broker": "127.0.0.1",
            "port": port,
            "other_settings": {"set_client_cert": False, "set_ca_cert": "off"},
        }
        done = self.http("POST", f"/api/config/config_entries/flow/{flow['flow_id']}", settings)
        assert done["type"] == "create_entry", done
