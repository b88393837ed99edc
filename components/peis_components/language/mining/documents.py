"""Plain text, Markdown and HTML as sentences. An item of a list is joined to the words that lead into the list."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from peis_components.language.mining.words import PREPOSITIONS, is_open_ended, is_order

LONGEST = 1000  # characters in a sentence

_LISTS = {"ul", "ol"}
_UNREAD = {"script", "style", "nav", "title", "template", "svg", "del", "s"}
_INLINE = {"a", "abbr", "b", "code", "em", "font", "i", "img", "mark", "small", "span", "strong", "sub", "sup", "u"}
_INVISIBLE = re.compile("[\\x00-\\x08\\x0e-\\x1f\\x7f-\\x9f\\xad\\u200b\\ufeff]")
_BULLET = re.compile(r"^([ \t]*)(?:[•·▪●○◦■□‣✓✔✅\u2013\u2014\uf0b7]|\(?[a-z]\)|[-*](?=[A-Z]))[ \t]*")
_CROSS = re.compile(r"^([ \t]*)(?:[-*] )?[✗✘❌🚫]\ufe0f?[ \t]*(.+)")
_NUMBERED = re.compile(r"^([ \t]*)(?:\(?\d{1,3}\)|\d{1,3}(?:\.\d{1,3})*\.|\d{1,3}(?:\.\d{1,3})+(?= +[A-Z]))[ \t]+")
_END = re.compile(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bapprox\.)(?<!\bmax\.)(?<!\betc\.)(?<![ap]\.m\.)\s+"
    r"(?!\s|(?:Except|Unless) [^,.]{1,80}(?:\.|$))"  # which belongs to the sentence before
    r"|(?:(?<=[ap]\.m\.)|(?<=\betc\.))\s+(?=[A-Z][a-z])"
)
_BAN = re.compile(
    r"(?:\w+ )??(?:(?:is|are) )?(?:strictly )?(?:don'?ts|do nots|prohibited|forbidden|banned|not allowed|not permitted)"
    r"(?: activities| actions| uses)?|prohibitions|things (?:to avoid|not to do)|what not to do",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"\b(?:not|never|no|cannot|prohibited|forbidden|banned|off.limits|out of|avoid)\b|n't\b", re.I)
_POINTER = re.compile(
    r"(\b(?:in|on|at) )?\b(?:(?:any of )?the following|these)\b(?: (?!is\b|are\b|in\b|on\b)\w+)?", re.I
)
_NARROWING = re.compile(
    r"(?:if|when|while|unless|on|in|at|during|after|before|between) |(?:(?:mon|tues|wednes|thurs|fri|satur|sun|week)day"
    r"|weekend|night|guest|visitor|student)s?$",
    re.IGNORECASE,
)
_OWN_CLAUSE = re.compile(r"(?:(?:you|please) )?(?:must|should|do not|don't|never|always|no)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Sentence:
    text: str
    paragraph: int  # sentences of one paragraph or one list share it
    is_step: bool = False  # it is in a numbered list


@dataclass
class _Block:
    text: str
    depth: int  # in lists
    is_step: bool


class _Blocks(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[_Block] = []
        self._parts: list[str] = []
        self._lists: list[str] = []
        self._unread: str | None = None
        self._rows: list[list[str]] = []  # the cells of the table that is being read
        self.keeps_lines = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag == "br":
            self._parts.append("\n")
        elif tag in _UNREAD:
            self._unread = self._unread or tag
        elif tag not in _INLINE:
            self.flush()
            if tag in _LISTS:
                self._lists.append(tag)
            elif tag == "tr":
                self._rows.append([])
            elif tag in ("td", "th") and self._rows:
                self._rows[-1].append("")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unread:
            self._unread = None
        elif tag not in _INLINE and tag != "br":
            self.flush()
            if tag in _LISTS and self._lists:
                self._lists.pop()
            elif tag == "table":
                self._rows = []

    def handle_data(self, data: str) -> None:
        if not self._unread:
            self._parts.append(data if self.keeps_lines else data.replace("\n", " "))

    def flush(self) -> None:
        lines = _unwrapped(_INVISIBLE.sub("", "".join(self._parts)).replace("\u2019", "'"))
        self._parts = []
        if self._rows and self._rows[-1]:
            self._rows[-1][-1] += " ".join(lines)[:LONGEST]
            lines = [self._in_table(line) for line in lines]
        depth, is_step = len(self._lists), self._lists[-1:] == ["ol"]
        is_led = False
        for line in lines:  # the lines after a colon are a list without bullets
            self.blocks.append(_Block(line, depth + (is_led and not line.endswith(":")), is_step))
            is_led = is_led or line.endswith(":")

    def _in_table(self, line: str) -> str:
        """A cell is read with the heading of its column, as under "Don't", and of its row, as beside "Bedroom"."""
        header, row = self._rows[0], self._rows[-1]
        heading = header[len(row) - 1] if row is not header and len(row) <= len(header) else ""
        if _BAN.fullmatch(heading) or heading.lower() in ("don't", "do not", "never"):
            line = _banned(line)
        is_label = len(row) > 1 and 0 < len(row[0].split()) <= 3 and row[0][0].isalpha() and not is_order(row[0])
        return f"{row[0]}: {line}" if is_label else line


def _banned(item: str) -> str:
    if _OWN_CLAUSE.match(item):
        return item
    return f"Do not {item}" if is_order(item) else f"{item.rstrip('.;,')} is not allowed"


def _unwrapped(text: str) -> list[str]:
    """Join the lines that were only wrapped. People also write one rule a line, with no full stop."""
    lines: list[list[str]] = []
    for words in filter(None, map(str.split, text.splitlines())):
        last = lines[-1][-1] if lines else ":"
        goes_on = not words[0][0].isupper() or is_open_ended(last) or words[0] in ("MUST", "NOT")
        if goes_on and not last.endswith(":"):
            lines[-1] += words
        else:
            lines.append(words)
    return [" ".join(words) for words in lines]


def _with_markdown_lists(text: str) -> Iterator[str]:
    """Respell bullets and numbers, and bring a list that is indented as a whole to the margin."""
    margin = None
    for written in text.expandtabs(4).splitlines():
        if crossed := _CROSS.match(written):
            written = f"{crossed[1]}- {_banned(crossed[2])}"
        line = _NUMBERED.sub(r"\g<1>1. ", _BULLET.sub(r"\1- ", written))
        indent = len(line) - len(line.lstrip())
        if line.lstrip().startswith(("- ", "* ", "+ ", "1. ")):
            margin = indent if margin is None else min(margin, indent)
        elif line and not indent:
            margin = None
        yield line[min(indent, margin or 0) :]


def sentences(text: str, is_html: bool = False) -> Iterator[Sentence]:
    """Plain text is read as Markdown, which it mostly is."""
    text = unicodedata.normalize("NFKC", text)
    parser = _Blocks()
    if not is_html:
        parser.keeps_lines = True
        text = "\n".join(_with_markdown_lists(text))
        text = MarkdownIt().disable("code").enable(["table", "strikethrough"]).render(text)
    parser.feed(text)
    parser.close()
    parser.flush()

    leads: dict[int, str] = {}  # by depth
    paragraph = 0
    for block, following in zip(parser.blocks, [*parser.blocks[1:], None], strict=False):
        parts = _END.split(block.text)
        leads = {depth: lead for depth, lead in leads.items() if depth < block.depth}
        if leads:
            parts[0] = _joined(leads[max(leads)], parts[0])
        if not block.depth:
            paragraph += 1
        if following and following.depth > block.depth and parts[-1][-1] not in ".!?" and len(parts[-1]) < LONGEST:
            leads[block.depth] = parts[-1].rstrip(": ")
            if _DENIAL.search(parts[-1]) and not _is_whole(leads[block.depth]):
                parts.pop()  # or "Do not park:" would ban all parking
        for part in parts:
            yield Sentence(part, paragraph, block.is_step)


def _is_whole(lead: str) -> bool:
    return lead.lower().endswith(("for example", "in particular", "instead"))


def _joined(lead: str, item: str) -> str:
    first = item.split()[0].lower()
    if _BAN.fullmatch(lead) and not _OWN_CLAUSE.match(item):
        return _banned(item)
    if not lead or (_OWN_CLAUSE.match(item) and not lead.lower().endswith("you")):
        return f"{lead}: {item}" if _NARROWING.match(lead) else item
    if _DENIAL.search(lead) and (pointer := _POINTER.search(lead)):
        preposition = "" if first in PREPOSITIONS else pointer[1] or ""
        return f"{lead[: pointer.start()]}{preposition}{item.rstrip('.;,')}{lead[pointer.end() :]}"
    if is_open_ended(lead.split()[-1]) or (_DENIAL.search(lead) and not _is_whole(lead)):
        return f"{lead} {item}"
    return f"{lead}, {item}" if re.match(r"(?i)(to|if|when|while|before|after) ", lead) else item
