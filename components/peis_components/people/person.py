"""A person as a component: offered what fits their context, and asked for help as seldom as they like."""

import asyncio
import secrets
import time
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, Struct

import peis
from peis_components.people.outbox import Outbox
from peis_components.people.phone import services
from peis_components.people.relations import Abilities, check_abilities

_SAVED = "@answers"
_FADING = 0.8  # of earlier answers at each new one, since people change
_LONGEST = 7 * 86400.0
_PENDING = 20
_RETRY = 5.0
_HEARING = 40.0
_START_UP = 30  # seconds for which a configurator may still be on its way


class Context(Struct, forbid_unknown_fields=True):
    when: dict[str, Any] = {}
    offer: list[str] = []
    start: list[str] = []


class Person(peis.Component):
    contexts: dict[str, Context] = {}
    can: Abilities = {}
    respite: Annotated[float, Meta(ge=0)] = 600
    patience: Annotated[float, Meta(gt=0, le=3000)] = 300
    notify: list[str] | str = []
    answer_at: str = ""

    interpreter = peis.Input("Phrases", optional=True)
    conversation = peis.Output("Conversation")
    abilities = peis.Output("Abilities", of="<self>")
    offers = peis.Output("Offers")
    requests = peis.Output("Requests")
    messages = peis.Output("Messages")
    unreachable = peis.Output("Flag")

    def setup(self) -> None:
        check_abilities(self, self.can)
        for each in self.contexts.values():
            peis.unmet(each.when, {})
            for address in each.when:
                if "/" not in address:
                    raise peis.Invalid(f'"{address}" is no address. Write it as owner/key.')
        self._context = ""
        self._is_asked = False
        self._pending: dict[str, tuple[dict[str, str], asyncio.Future[bool]]] = {}
        self._history: dict[str, dict[str, float]] | None = None  # by act; None while it is not running
        urls = [self.notify] if isinstance(self.notify, str) else self.notify
        self._outbox = Outbox(self, services(urls), self.answer_at, self._show_messages)
        self._is_open = asyncio.Event()  # while the outbox is served

    async def run(self) -> None:
        await self._outbox.load()
        self._is_open.set()
        try:
            self._show_messages()
            async with asyncio.TaskGroup() as group:
                group.create_task(self._outbox.deliver())
                group.create_task(self._follow_interpreter())
                await self._follow_contexts()
        finally:
            self._is_open.clear()

    async def _follow_interpreter(self) -> None:
        """The card takes words only once something understands them."""
        async for _ in self.interpreter:
            self._show_conversation()

    def _show_conversation(self, said: str = "", reply: str = "", question: str = "", options: Any = ()) -> None:
        self._is_asked = bool(question)
        self.conversation.put({"said": said, "reply": reply, "question": question, "options": list(options)})

    async def _follow_contexts(self) -> None:
        saved = await self.me.find(f"{self.name}/{_SAVED}")
        self._history = saved[0].value["acts"] if saved else {}
        self._context = ""
        addresses = [each for context in self.contexts.values() for each in context.when]
        try:
            self._show()
            async with self.me.view(*addresses) as facts:
                async for _ in facts:
                    fitting = (name for name, each in self.contexts.items() if not peis.unmet(each.when, facts))
                    await self._enter(next(fitting, ""))
        finally:
            self._history = None

    async def _enter(self, name: str) -> None:
        context = self.contexts.get(name, Context())
        self.offers.put({"context": name, "tasks": context.offer})
        if name != self._context:
            self._context = name
            for task in context.start:
                await self._start_or_say(task)

    async def _start_or_say(self, task: str) -> None:
        for _ in range(_START_UP):
            if (await self.me.rules.current()).are_known:  # so a configurator has been heard from
                break
            await asyncio.sleep(1)
        try:
            await self.me.tasks.start(task)
        except peis.Error as error:
            self.log.warning("cannot start %s: %s", task, error)

    def _show(self) -> None:
        if self._history is not None:
            willing = {act: (1 + each["yes"]) / (2 + each["yes"] + each["no"]) for act, each in self._history.items()}
            self.abilities.put({"can": self.can, "willing": willing})
            self.requests.put([request for request, _ in self._pending.values()])

    def _show_messages(self) -> None:
        if self._is_open.is_set():
            self.messages.put(self._outbox.shown())
            self.unreachable.put(self._outbox.is_failing)

    @peis.action
    async def tell(self, text: Annotated[str, Meta(max_length=2000)]) -> None:
        """Tell them something. It returns once the message is saved, and `messages` shows what becomes of it."""
        if not text.strip():
            raise peis.Refused("the text is empty")
        try:
            await asyncio.wait_for(self._is_open.wait(), _RETRY)  # it may be just starting
        except TimeoutError:
            raise peis.Refused("it is stopped") from None
        await self._outbox.post(text)
        self.log.info("told: %s", text)

    @peis.action
    async def choose(self, task: str) -> None:
        """Start one of the tasks that are on offer."""
        if task not in self.contexts.get(self._context, Context()).offer:
            raise peis.Refused(f'"{task}" is not on offer now')
        await self.me.tasks.start(task)

    @peis.action
    async def say(self, text: str, question: str = "") -> None:
        """Give a command in words, or answer a question. It is done with the caller's rights."""
        if not (self.interpreter.source and self._is_open.is_set()):
            raise peis.Refused("no interpreter is running" if self._is_open.is_set() else "it is stopped")
        arguments = {"text": text, "speaker": self.name, "question": question}
        try:
            with peis.on_behalf_of(peis.caller() or peis.Caller(self.name, None)):
                reply = await self.interpreter.call("say", arguments, timeout=_HEARING)
        except peis.Refused as error:
            if question or not self._is_asked:  # after a muddled answer, the question is still open
                self._show_conversation()
            raise peis.Refused(error.detail or str(error)) from None
        self._show_conversation(text, reply["text"], reply["question"], reply["options"])

    @peis.action
    async def ask(self, act: str, text: Annotated[str, Meta(max_length=500)]) -> bool | None:
        """Ask for something. Return whether they accept, or None if they give no answer."""
        if act not in self.can:
            raise peis.Refused(f"{act} is not among what they can be asked for")
        if self._history is None:
            raise peis.Refused("it is stopped")
        record = self._history.get(act, {"yes": 0, "no": 0, "at": 0})
        refusals = record.get("refusals", 0)  # in a row
        respite = min(_LONGEST, self.respite * 2 ** min(refusals - 1, 30)) if refusals else 0
        left = record["at"] + respite - time.time()
        if 0 < left <= respite:  # any more, and the clock was set back
            raise peis.Refused(f"they declined {act} lately, and are not asked for {left / 60:.0f} more minutes")
        if len(self._pending) >= _PENDING or any(text == each["text"] for each, _ in self._pending.values()):
            raise peis.Refused("they are being asked already")
        id = secrets.token_hex(4)
        answer = asyncio.get_running_loop().create_future()
        self._pending[id] = {"id": id, "act": act, "text": text}, answer
        self._show()
        try:
            with self._outbox.requesting(text):
                return bool(await asyncio.wait_for(answer, self.patience))
        except TimeoutError:
            return None
        finally:
            del self._pending[id]
            self._show()

    @peis.action
    async def answer(self, id: str, accept: bool) -> None:
        """Accept or decline a request."""
        if self._history is None or id not in self._pending or self._pending[id][1].done():
            raise peis.Refused("that is not being asked any more")
        request, answer = self._pending[id]
        before = self._history.get(request["act"], {"yes": 0, "no": 0})
        record = {"yes": _FADING * before["yes"], "no": _FADING * before["no"], "at": time.time()}
        record["yes" if accept else "no"] += 1
        record["refusals"] = 0 if accept else before.get("refusals", 0) + 1
        self._history[request["act"]] = record
        answer.set_result(accept)
        await self.me.emit("answers", request | {"accept": accept})
        await self.me.save(_SAVED, {"format": 1, "acts": self._history})


@dataclass
class Reply:
    text: str
    is_accepted: bool = False
    has_lapsed: bool = False


async def ask_person(component: peis.Component, person: str, act: str, text: str) -> Reply:
    try:
        is_accepted = await component.me.call(f"{person}/ask", {"act": act, "text": text}, timeout=3600)
    except peis.Error as error:
        return Reply(f"{person} cannot be asked: {error.detail or error}")
    if is_accepted is None:
        return Reply(f"{person} gave no answer", has_lapsed=True)
    return Reply(f"{person} accepted: {text}", is_accepted=True) if is_accepted else Reply(f"{person} declined")


class Asker(peis.Component):
    """While its conditions hold, it asks the people who could do an act, the most willing first."""

    agent: str
    act: str
    thing: str
    text: str
    given: Annotated[dict[str, Any], Meta(min_length=1)]
    again: Annotated[float, Meta(gt=0)] = 600
    relations: str = "relations"

    people = peis.Inputs("Requests", at_least=0)

    def setup(self) -> None:
        self.ontology.check(self.act)
        peis.unmet(self.given, {})

    async def run(self) -> None:
        told = ""
        async with self.me.view(*self.given) as facts:
            while True:
                await facts.until(lambda: not peis.unmet(self.given, facts))
                asking = asyncio.create_task(self._ask())
                ended = asyncio.create_task(facts.until(lambda: peis.unmet(self.given, facts)))
                try:
                    await asyncio.wait([asking, ended], return_when=asyncio.FIRST_COMPLETED)
                    if asking.done():
                        was_asked, outcome = asking.result()
                        if outcome != told:
                            told = outcome
                            self.log.info("%s", outcome)
                            self.me.put("outcome", outcome)
                        await asyncio.wait([ended], timeout=self.again if was_asked else min(self.again, _RETRY))
                finally:
                    asking.cancel()
                    ended.cancel()

    async def _ask(self) -> tuple[bool, str]:
        """Return whether someone accepted or let the request lapse, and what came of it."""
        try:
            answers = await self.me.call(f"{self.relations}/ask", {"agent": self.agent, "thing": self.thing})
        except peis.Error as error:
            return False, str(error)
        answer = answers.get(self.act, {"others": []})
        people = {t.owner for t in self.people.latest.values()}
        replies = []
        for person in (each for each in answer["others"] if each in people):
            reply = await ask_person(self, person, self.act, self.text)
            if reply.is_accepted:
                return True, reply.text
            replies.append(reply)
        if replies:
            return any(each.has_lapsed for each in replies), "; ".join(each.text for each in replies)
        return False, answer["why"] if answer.get("is_forbidden") else f"nobody can be asked for {self.act}"
