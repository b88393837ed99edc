"""Keeps a desk for each token that is in use, and closes it when the token ends."""

import asyncio
import logging
import platform
from collections.abc import Callable

from peis.console.access.desk import Desk
from peis.console.access.roll import Roll
from peis.console.access.tokens import OWN, OWN_READ_ONLY, Token, TokenFiles, digest_of
from peis.errors import Error
from peis.runtime.member.member import Member

_PERIOD = 0.25


class Desks:
    def __init__(self, console: Member, files: TokenFiles, read_only: bool, is_demo: bool) -> None:
        self.own_secret = ""
        self._console, self._files = console, files
        self._read_only, self._is_demo = read_only, is_demo
        self._tokens: dict[str, Token] = {}  # by digest, as are the desks
        self._desks: dict[str, Desk] = {}
        self._roll = Roll(console)
        self._problem = ""
        self._review()

    def find(self, secret: str) -> Token | None:
        """Go by the files as they are now, so that a grant or a revocation holds as soon as its command ends."""
        self._review()
        return self._tokens.get(digest_of(secret))

    def desk(self, token: Token) -> Desk:
        if token.digest not in self._desks:
            self._desks[token.digest] = Desk(self._console, self._roll, token, self._read_only, self._is_demo)
        return self._desks[token.digest]

    async def watch(self, own_changed: Callable[[], None]) -> None:
        """Run until cancelled."""
        told, keeping = self.own_secret, asyncio.create_task(self._roll.keep())
        try:
            while True:
                await asyncio.sleep(_PERIOD)
                self._review()
                if self.own_secret not in (told, ""):
                    told = self.own_secret
                    own_changed()
        finally:
            keeping.cancel()
            for desk in self._desks.values():
                desk.close()
            await asyncio.gather(keeping, *(desk.task for desk in self._desks.values()), return_exceptions=True)

    def _review(self) -> None:
        """A file that cannot be read lets nobody in, since it may hold a revocation."""
        self.own_secret, tokens, problem = "", [], ""
        try:
            if secret := self._files.own(OWN_READ_ONLY if self._read_only else OWN):
                self.own_secret = secret
                tokens.append(Token(f"console on {platform.node()}", None, digest_of(secret), 0))
            tokens += self._files.granted()
        except Error as error:
            problem = str(error)
        if problem and problem != self._problem:
            logging.getLogger("peis").error("granted tokens are refused: %s", problem)
        self._problem = problem
        self._tokens = {each.digest: each for each in tokens}
        for digest, desk in list(self._desks.items()):
            if desk.closed.is_set() or self._tokens.get(digest) != desk.token or desk.token.standing != "valid":
                self._desks.pop(digest).close()
