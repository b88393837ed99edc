"""What to send to one writable output, and when. It does nothing itself."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from peis.ontology.conditions import shows, spell
from peis.reasons import Kind, Reason, because
from peis.runtime import backoff, redaction
from peis.runtime.system import Wish


class Aim(NamedTuple):
    value: Any
    origin: str  # the serial of its wish, or nothing for a debt
    is_safe: bool = False
    is_final: bool = False  # nobody holds the output any more, so it is dropped once it has been met


class Channel:
    def __init__(self, address: str, owed: Any = None) -> None:
        self.holder = ""
        self.owed = owed  # what to send if the holder goes
        self.unmet: Reason | None = None
        self.next_step = math.inf
        self._address = address
        self._aim: Aim | None = None
        self._heard: dict[str, str] = {}  # each commander's last serial
        self._last_sent: Any = None
        self._tries = 0
        self._is_due = self._was_met = self._is_forced = self._was_reachable = False

    def step(self, wishes: Mapping[str, Wish], shown: Any, is_reachable: bool, now: float) -> Aim | None:
        """Return what to send now, if anything. `shown` is what the device reports, or None."""
        self._choose(wishes)
        aim, has_returned = self._aim, is_reachable and not self._was_reachable
        self._was_reachable = is_reachable
        if aim is None or self._is_forced:
            self.unmet = because(Kind.OVERRIDDEN, address=self._address) if aim else None
            self.next_step = math.inf
            return None
        if not is_reachable:
            self.unmet, self.next_step = because(Kind.UNREACHABLE, address=self._address), math.inf
            if aim.is_final and not aim.is_safe:
                self._aim = None  # only what makes things safe may be made up later
            return None
        if has_returned:
            self._is_due, self._was_met, self._tries, self.unmet = True, False, 0, None
        is_shown = shows(shown, aim.value)
        if self._is_due:
            # A report may be older than our last command, and one from before a return may be anything.
            is_needless = shown == aim.value and self._last_sent in (None, aim.value) and not has_returned
            self._is_due, self._was_met = False, is_needless and not aim.is_final
            self.next_step = math.inf  # that of an earlier aim would stay due for ever
            return None if self._was_met else self._send(aim, now)
        if is_shown:
            self.unmet = None
        if self._was_met:
            # Someone has used the device's own switch. As with a forced `set`, that stands.
            self.unmet = None if is_shown or shown is None else because(Kind.OVERRIDDEN, address=self._address)
        elif now >= self.next_step:
            return self._judge(aim, is_shown, now)
        return None

    def failed(self, aim: Aim, detail: str, now: float) -> None:
        if aim is self._aim and not self._was_met:
            self.unmet = because(Kind.UNSENT, address=self._address, value=self._spelt(aim), detail=detail)
            self.next_step = now + backoff.after_command(self._tries - 1, was_sent=False)

    def override(self) -> None:
        """A person has set the output, which stands until the wish changes."""
        if self.holder:
            self._is_forced = True
        else:
            self._aim = self.owed = None
        self._last_sent = _SOMETHING

    def _choose(self, wishes: Mapping[str, Wish]) -> None:
        """A holder stays until it lets go, so a second commander changes nothing."""
        holding = [name for name, wish in wishes.items() if not wish.is_released]
        # A wish with no value is from a new run, whose word may have overtaken the last run's release.
        has_begun_anew = self.holder in holding and wishes[self.holder].value is None
        if self.holder not in holding or (has_begun_anew and self._aim and not self._aim.is_final):
            self.holder = self.holder if self.holder in holding else min(holding, default="")
            if self.owed is not None and not (self._aim and self._aim.is_safe and self._aim.is_final):
                self._take(Aim(self.owed, "", is_safe=True, is_final=True))
            elif self._aim and not self._aim.is_final:
                self._aim = self._aim._replace(is_final=True) if self._is_due else None
        for name in [self.holder] if self.holder else wishes:
            wish = wishes[name]
            is_new = self._heard.get(name) != wish.serial or not (wish.is_released or self._is_for(wish))
            if wish.value is not None and is_new:
                aim = Aim(wish.value, wish.serial, wish.value == wish.safe, wish.is_released)
                if not (self._aim and self._aim.is_final and aim.is_final and self._aim.value == aim.value):
                    self._take(aim)
                self.owed = wish.safe
            elif wish.safe is not None and not wish.is_released:
                self.owed = wish.safe
        self._heard = {name: wish.serial for name, wish in wishes.items()}

    def _spelt(self, aim: Aim) -> str:
        return spell(redaction.shown(self._address, aim.value))

    def _is_for(self, wish: Wish) -> bool:
        return self._aim is not None and self._aim.origin == wish.serial

    def _take(self, aim: Aim) -> None:
        self._aim, self._tries, self.unmet = aim, 0, None
        self._is_due, self._was_met, self._is_forced = True, False, False

    def _send(self, aim: Aim, now: float) -> Aim:
        self.next_step = now + backoff.after_command(self._tries, was_sent=True)
        self._tries += 1
        self._last_sent = aim.value
        return aim

    def _judge(self, aim: Aim, is_shown: bool, now: float) -> Aim | None:
        if is_shown or (aim.is_final and not aim.is_safe):
            self._was_met, self.next_step, self.unmet = True, math.inf, None
            if aim.is_final:
                self._aim, self.owed = None, self.owed if self.holder else None
            return None
        if not (self.unmet and self.unmet.kind is Kind.UNSENT):
            self.unmet = because(Kind.IGNORED, address=self._address, value=self._spelt(aim))
        return self._send(aim, now)


_SOMETHING = object()
