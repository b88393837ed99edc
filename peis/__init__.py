"""Middleware for ecologies of robots, sensors, appliances and people. This file is the whole public API."""

from peis.errors import Conflict, Error, Failed, Invalid, NameTaken, OutcomeUnknown, Refused, Timeout, TooLarge
from peis.ontology.conditions import spelled, unmet
from peis.ontology.durations import Duration
from peis.ontology.rules import Rule, Rules
from peis.reasons import Kind, Reason
from peis.runtime.component.commands import Command, Commands
from peis.runtime.component.component import Component, action, host
from peis.runtime.component.inlets import Input
from peis.runtime.component.inputs import Inputs
from peis.runtime.component.ports import Output
from peis.runtime.component.writable import Writable
from peis.runtime.connection.connection import Connection, connect
from peis.runtime.member.join import join
from peis.runtime.member.member import Member
from peis.runtime.member.progress import progress
from peis.runtime.member.subscription import Subscription, Tuple
from peis.runtime.member.view import View
from peis.runtime.remote.outlines import Outline, Outlines
from peis.runtime.remote.stand_in import Request, StandIn, stand_in
from peis.runtime.reports import Report
from peis.runtime.rights.caller import Caller, caller, on_behalf_of
from peis.runtime.rights.role import Role
from peis.runtime.synchronised import synchronised
from peis.space.address import escape
from peis.space.values import pack, unpack

__all__ = [
    "Caller",
    "Command",
    "Commands",
    "Component",
    "Conflict",
    "Connection",
    "Duration",
    "Error",
    "Failed",
    "Input",
    "Inputs",
    "Invalid",
    "Kind",
    "Member",
    "NameTaken",
    "OutcomeUnknown",
    "Outline",
    "Outlines",
    "Output",
    "Reason",
    "Refused",
    "Report",
    "Request",
    "Role",
    "Rule",
    "Rules",
    "StandIn",
    "Subscription",
    "Timeout",
    "TooLarge",
    "Tuple",
    "View",
    "Writable",
    "action",
    "caller",
    "connect",
    "escape",
    "host",
    "join",
    "on_behalf_of",
    "pack",
    "progress",
    "spelled",
    "stand_in",
    "synchronised",
    "unmet",
    "unpack",
]
