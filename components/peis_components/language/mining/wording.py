"""The many ways to forbid a thing, reworded as "do not" or "must not", so that the parser need know only those."""

import re

from peis_components.language.mining.words import Kind, look_up

_START = r"(?:^|(?<=[:;,] )|(?<=\band )|(?<=\bbut )|(?<= - ))"
_PHRASE = r"[^:;]{1,120}?"
_NEVER = r"\b(?:under no circumstances|at no time|on no account)\b"
_MAY = r"(?:may|must|should|shall|can)\b"
_THING = r"((?:the|all|this|these) \w+(?: \w+){0,2}?)"
_KEPT = r"(?:must|should|shall) (?:always )?(?:stay|remain|be kept)"
_IN = r"(?:in|on|into|onto|inside|within)"
_ASIDE = re.compile(r" ?\(([^()]*)\)")
_LABEL = r"(?:(?:warning|caution|danger|note|important|attention)\b|(?:rule \d+|reminder|safety|remember) ?[:.-])"
_REWORDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\(((?:between |from )?\d[\d:.apm ]*(?:-|\u2013|to|and) ?\d[\d:.apm ]*)\)", r"\1"),
        (r"\(((?:except|unless) [^()]*)\)", r"\1,"),
        (_ASIDE.pattern, ""),
        (r"\b([ap])\.m\b\.?|(?<=\d)([ap])\.m\.?", r"\1\2m"),
        (r"\be\.g\.,?|\bi\.e\.,?", "such as"),
        (r"[.!; ]+$", ""),
        (rf"^{_LABEL}\W*", ""),
        (r"\bcan'?t\b|\bcannot\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b|(?<=\bdo)nt\b", " not"),
        (r"'re\b", " are"),
        (r",? \betc\b\.?", ""),
        (r", including (\w+ing\b[^,;]{0,80}),", r" or \1"),
        (r", including (?:the )?([^,;]{1,80}),", r" or the \1"),
        (r"\bin case\b(?! of)", "because"),
        (r"\bin order to\b|\bso as to\b", "to"),
        (r"\bit's\b", "it is"),
        (r"\bnot (?:only|just|merely) ", ""),
        (r"\b(?:not|never) not\b|\bnot always\b", "need not"),
        (r"\bany part of ", ""),
        (r"^no \w+ says? (?:that )?", "if "),
        (r"\b(?:other than|apart from)\b", "except"),
        (_START + r"(?:nobody|no.one|no \w+) (?:but|except) ", "only "),
        (r"\b((?:any|every)(?:one|body|thing|where| \w+)|all(?: \w+)?) but (?=the |in |on |for |\w+$)", r"\1 except "),
        (
            r"^([\w ]{1,40}) (?:may|can) (?:go|enter) (?:any|every|all) ?\w+,? except (?=the [\w ]+$)",
            r"\1 must not enter ",
        ),
        (_START + r"(?:there is )?no need to\b", "you do not have to"),
        (_START + rf"neither ({_PHRASE}) nor ({_PHRASE}) {_MAY}", r"\1 or \2 must not"),
        (r"\bit is (?:dangerous|unsafe|illegal|not safe) to\b", "do not"),
        (r"\b(?:please|kindly|strictly|absolutely|expressly|ever),? ", ""),
        (r",? \b(?:at all times|at any time|under any circumstances|for any reason|in any way|at all)\b,?", ""),
        (
            _NEVER + r",? (?:should|must|may|shall|can) (you|(?:the |a )?\w+)",
            r"\1 must not",
        ),
        (_NEVER + ",?", "never"),
        (r"\b(?:we ask|you are (?:asked|requested)) (?:that )?(?:you )?(?:not to|(?:do )?not)\b", "do not"),
        (r"\b(?:be careful|take care|remember|try|be sure|make sure) (?:not to|to not|never to)\b", "do not"),
        (r"\b(?:make sure|ensure) (?:that )?(" + _PHRASE + r") (?:do|does) not\b", r"\1 must not"),
        (r"\b(?:do not|never|must not) (?:forget|hesitate|fail|be afraid) to\b", "always"),
        (r"\b(?:try|attempt) to ", ""),
        (r"\b(?:may|might|will) not be able to\b", "might not"),
        (
            r"\b(is|are) (?:prohibited|forbidden|banned|never allowed|never permitted|not permitted)\b",
            r"\1 not allowed",
        ),
        (r"\b(is|are) (only )?permitted\b", r"\1 \2allowed"),
        (
            r"\b(?:is|are) (?:not allowed (?:to|from(?= \w+ing))|(?:asked |requested )?not to|not supposed to)\b",
            "must not",
        ),
        (r"\b(?:is|are) not allowed from (?=the )", "must not enter "),
        (r"\b(?:is|are) (?:only )?(?:allowed|welcome|free) to\b", "may"),
        (r"\b((?:may|can) (\w+) [^:;]{1,120}?),? but (?:not|never) (?=the |in |on )", r"\1 but must not \2 "),
        (r"^((\w+) the [\w ]{1,40}), not (?=the )", r"\1 but do not \2 "),
        (r"\b(?:must|should) (?:avoid|refrain from) (?=\w+ing\b)", "must not "),
        (_START + r"(?:avoid|refrain from) (?=\w+ing\b)", "do not "),
        (_START + rf"(?:nobody|no one|no-one) {_MAY}", "you must not"),
        (rf"\b{_MAY} only (\w+(?: the \w+)?) (?=(?:between|from) \d)", r"must not \1 except "),
        (rf"\b{_MAY} (\w+(?: the \w+)?) only (?=(?:between|from) \d)", r"must not \1 except "),
        (_START + rf"no ({_PHRASE}) (?:may|must|should|shall)\b", r"\1 must not"),
        (_START + rf"no ({_PHRASE}) (?:is |are )?(?:allowed|permitted)\b", r"\1 is not allowed"),
        (r"\b(?:no (?:entry|access|admittance)|(?:entry|access) is not allowed) (?:to|into)\b", "do not enter"),
        (rf"\b(?:do not|never) allow ({_PHRASE}) to\b", r"\1 must not"),
        (
            r"\b(?:do not|never) (?:let|allow) ((?:the |your |a |any )?\w+(?: vacuum)?) (?=" + _IN + r"\b)",
            r"\1 must not go ",
        ),
        (
            r"\b(?:do not|never) let ((?:the |your |a |any )?\w+(?: vacuum(?= (?!the|in\b))| cleaner| mower)?)",
            r"\1 must not",
        ),
        (r"\b(must|should|shall) (?:stay|keep|be kept|remain) (?:out of|off|away from|clear of)\b", r"\1 not enter"),
        (_START + rf"(?:always )?keep {_THING} (?:closed|shut)\b", r"do not open \1"),
        (_START + rf"(?:always )?keep {_THING} open\b", r"do not close \1"),
        (rf"\b{_KEPT} (?:closed|shut)\b", "must not be opened"),
        (rf"\b{_KEPT} open\b", "must not be closed"),
        (r"\b(?:stays|keeps) (?:out of|off)\b", "must not enter"),
        (_START + r"(?:stay|keep) (?:out of|off)\b", "do not enter"),
        (_START + r"keep ((?:\w+ ){1,4}?)(?:out of|off) (?!(?:the )?(?:reach|sight|way))", r"\1must not enter "),
        (
            rf"^({_PHRASE}) (?:is|are) (?:off.limits|out of bounds)(?: (?:to|for) ((?:the |all )?\w+))?",
            r"\2 must not enter \1",
        ),
        (
            rf"^({_PHRASE}) (?:is|are) not (?:suitable|designed|intended) (?:for|to be) (\w+(?:ing|ed))\b",
            r"do not \2 \1",
        ),
    )
]
_VERDICT = re.compile(_START + r"([^:;]{1,200}?) (?:is|are) (not |only )?allowed\b")
_NO = re.compile(_START + r"(?:there (?:is|must be|should be) (?=no \w+ (?:in|on|at) ))?no (?=(\w+))")
_NO_THINGS = re.compile(_START + rf"no ((?:(?!is |are )\w+ ){{1,3}}?){_IN} ")


def reworded(sentence: str) -> str:
    text = sentence.lower()
    for pattern, replacement in _REWORDINGS:
        text = pattern.sub(replacement, text)
    text = _VERDICT.sub(_verdict, text)
    text = _NO.sub(lambda found: "do not " if _is_activity(found[1], text[found.end() :]) else found[0], text)
    return _NO_THINGS.sub(r"\1must not be in ", text)


def asides(sentence: str) -> list[str]:
    """Return what `reworded` drops in brackets, unless it only points elsewhere or gives an example."""
    kept = reworded(sentence)
    found = (each for each in _ASIDE.findall(sentence.lower()) if reworded(each) not in kept)
    return [each for each in found if not each.startswith(("see ", "e.g", "for example", "such as", "including"))]


def _is_activity(first: str, phrase: str) -> bool:
    """Tell "no parking on the lawn" from "no warning lamp is lit"."""
    return look_up(first).is_gerund and not re.match(r"\w+(?: \w+)? (?:is|are|will|can)\b", phrase)


def _verdict(found: re.Match[str]) -> str:
    """Both "smoking is not allowed" and "dogs are not allowed" may go on "in the kitchen"."""
    subject, is_denied = found[1], found[2] == "not "
    first = look_up(subject.split()[0]) if subject.strip() else None
    if first and first.is_gerund:
        return f"do not {subject}" if is_denied else f"you may {subject}"
    if subject.startswith(("use of ", "the use of ")):
        return f"{'do not' if is_denied else 'you may'} use {subject.partition('use of ')[2]}"
    if first and first.kind is Kind.PREPOSITION and "," in subject:
        place, _, rest = subject.partition(",")
        if rest.split() and look_up(rest.split()[0]).is_gerund:
            return f"{place}, {'do not' if is_denied else 'you may'}{rest}"
    return f"{subject} {'must not' if is_denied else 'may'} be"
