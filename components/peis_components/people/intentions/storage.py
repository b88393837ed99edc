"""A hand model as JSON. The file holds its examples, so it outlasts a change to the features and can be added to."""

from pathlib import Path

import msgspec

from peis_components.files import write_whole
from peis_components.people.intentions.hand_model import Example, HandModel

FORMAT = 1
_KIND = "HandModel"
_MOST_BYTES = 64 << 20


class _Header(msgspec.Struct):
    format: int
    kind: str


class _Saved(_Header):
    examples: list[Example]


def save(model: HandModel, path: str | Path) -> None:
    """A crash leaves the old file or the new."""
    data = msgspec.json.encode(_Saved(FORMAT, _KIND, model.examples_))
    if len(data) > _MOST_BYTES:
        raise ValueError(f"the examples take over {_MOST_BYTES >> 20} MiB. Give fewer, or fewer things in each.")
    write_whole(data, path)


def load(path: str | Path) -> HandModel:
    if Path(path).stat().st_size > _MOST_BYTES:
        raise ValueError(f"{path} is over {_MOST_BYTES >> 20} MiB, so it is no hand model")
    try:
        text = Path(path).read_text("utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
        if header.kind != _KIND:
            raise ValueError(f"{path} holds a {header.kind}, and no hand model")
        if header.format > FORMAT:
            raise ValueError(f"{path} has format {header.format}, and this peis reads up to {FORMAT}. Upgrade peis.")
        return HandModel().fit(msgspec.json.decode(text, type=_Saved).examples)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise ValueError(f"{path} is no saved hand model, or a damaged one: {error}") from None
