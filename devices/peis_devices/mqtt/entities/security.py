"""Locks and burglar alarms. A code comes from whoever calls, and never from the announcement."""

import hmac
from collections.abc import Iterator

import peis
from peis_devices.mqtt.entities import readings
from peis_devices.mqtt.entities.entity import Entity
from peis_devices.mqtt.features import Known, MqttFeature, Order, Plan
from peis_devices.smart_home.platforms import driven

_NOT_LOCKED = "jammed", "opening", "locking", "open", "unlocking"
_ARMING = "home", "away", "night", "vacation", "custom_bypass"
_ALARM_STATES = "disarmed", "pending", "arming", "disarming", "triggered", *(f"armed_{each}" for each in _ARMING)


def lock(e: Entity) -> Iterator[MqttFeature]:
    pattern = e.text("code_format")

    def plan(verb: str, payload: str | None) -> Plan | None:
        def make(known: Known, code: str | None = None) -> list[Order | None]:
            return [
                e.order(
                    payload,
                    template="command_template",
                    variables={"code": code or None},
                    must_fit=(code or "", pattern) if pattern else None,
                    assumes=e.assumed("state_topic", {"": verb == "lock"}),
                )
            ]

        return None if payload is None else e.plan(make)

    states = [
        (e.payload(f"state_{each}", each.upper()), each == "locked") for each in (*_NOT_LOCKED, "locked", "unlocked")
    ]
    read = readings.words((e.payload("payload_reset", "None"), None), *states)
    plans = {verb: plan(verb, e.payload(f"payload_{verb}", verb.upper())) for verb in ("lock", "unlock")}
    ways = driven("lock", plans | {"open": plan("open", e.text("payload_open"))})
    yield e.feature("", e.sources(read, "state_topic", "value_template"), takes_code=True, **ways)


def alarm_control_panel(e: Entity) -> Iterator[MqttFeature]:
    right = e.text("code")

    def check(kind: str, code: str | None) -> None:
        if not e.flag(f"code_{kind}_required", True) or (right is None and kind != "arm"):
            return
        if not code:
            raise peis.Invalid("it needs a `code`")
        is_checked_here = right is not None and right not in ("REMOTE_CODE", "REMOTE_CODE_TEXT")
        if is_checked_here and not hmac.compare_digest(code.encode(), str(right).encode()):
            raise peis.Invalid("the code is wrong")

    def plan(verb: str) -> Plan | None:
        action = e.payload(f"payload_{verb}", verb.upper())

        def make(known: Known, code: str | None = None) -> list[Order | None]:
            check(verb.partition("_")[0], code)
            variables = {"value": None, "action": action, "code": code or None}
            return [e.order(action, template="command_template", variables=variables)]

        return e.plan(make)

    optional = *(f"arm_{each}" for each in _ARMING), "trigger"
    verbs = ["disarm", *(each for each in e.choices("supported_features", *optional) if each in optional)]
    sources = e.sources(readings.among(_ALARM_STATES), "state_topic", "value_template")
    yield e.feature("", sources, takes_code=True, **driven(e.platform, {verb: plan(verb) for verb in verbs}))
