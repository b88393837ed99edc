"""Middleware for ecologies of robots, sensors, appliances and people. This file is the whole public API."""

from peis.errors import Conflict, Error, Failed, Invalid, NameTaken, OutcomeUnknown, Refused, Timeout, TooLarge
from peis.ontology.conditions import spelled, unmet
from peis.runtime.component.component import Component, action
from peis.runtime.component.guests import host
from peis.runtime.component.ports import Input, Output, Writable
from peis.runtime.member.join import join
from peis.runtime.member.member import Member
from peis.runtime.member.subscription import Subscription, Tuple
from peis.space.address import escape

__all__ = [
    "Component",
    "Conflict",
    "Error",
    "Failed",
    "Input",
    "Invalid",
    "Member",
    "NameTaken",
    "OutcomeUnknown",
    "Output",
    "Refused",
    "Subscription",
    "Timeout",
    "TooLarge",
    "Tuple",
    "Writable",
    "action",
    "escape",
    "host",
    "join",
    "spelled",
    "unmet",
]
