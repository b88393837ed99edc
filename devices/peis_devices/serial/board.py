"""A board as a component, with the ports that it described."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any

import peis
from peis_devices.roster import literal
from peis_devices.serial.lines import BoardPort, read_any, read_value, write_value

Ask = Callable[[str, str, str], Awaitable[str]]

_ANNOTATIONS = {"number": float, "boolean": bool, "text": str, "any": Any}


class SerialBoard(peis.Component):
    def __init__(
        self,
        bridge: peis.Component,
        label: str,
        ports: list[BoardPort],
        room: str | None,
        ask: Ask,
        ask_again: Callable[[], None],
    ) -> None:
        super().__init__()
        self.ontology, self.cost = bridge.ontology, bridge.cost
        self.is_running = False
        self._ports = ports
        self._ask = ask
        self._ask_again = ask_again
        self._outputs: dict[str, tuple[BoardPort, peis.Output]] = {}
        for port in (port for port in ports if port.role != "action"):
            properties: dict[str, Any] = {"device": literal(label), **port.properties}
            if room:
                properties["room"] = room
            output = peis.Output(port.type, event=port.role == "event", **properties)
            if port.role == "set":
                output.accept(functools.partial(SerialBoard._set, port=port))
            self._outputs[port.key] = port, self.add(port.key, output)

    async def run(self) -> None:
        for port in self._ports:
            if port.role == "action":
                self.me.serve(port.key, self._action(port))
        self.is_running = True
        self._ask_again()  # for its values, if it was stopped by hand
        try:
            await super().run()
        finally:
            self.is_running = False

    async def report(self, key: str, text: str) -> None:
        if key not in self._outputs:
            raise peis.Invalid("the board described no such port")
        port, output = self._outputs[key]
        if port.role == "event":
            await output.emit(read_value(self, port, text) if text or port.kind != "any" else None)
        elif text.lower() in ("", "nan"):  # the latter is how an Arduino prints a failed reading
            output.delete()
        else:
            output.put(read_value(self, port, text))

    def _action(self, port: BoardPort) -> Callable[..., Awaitable[Any]]:
        async def plain() -> Any:
            return await self._send("call", port, "")

        async def valued(value: Any) -> Any:
            return await self._send("call", port, value)

        valued.__annotations__["value"] = _ANNOTATIONS[port.kind]
        return valued if port.type else plain

    async def _set(self, value: Any, port: BoardPort) -> None:
        await self._send("set", port, value)

    async def _send(self, verb: str, port: BoardPort, value: Any) -> Any:
        if self.outage or not self.is_running:
            raise peis.Refused(self.outage or "it is stopped")
        reply = await self._ask(verb, port.key, write_value(self, port, value))
        return read_any(reply) if reply else None
