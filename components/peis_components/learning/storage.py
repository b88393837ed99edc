"""A model as an .npz of plain arrays, with a header in JSON. Nothing is pickled."""

import io
import json
import os
import secrets
import zipfile
from pathlib import Path

import numpy as np
from sklearn.base import clone

from peis_components.learning.affordance import AffordanceLearner
from peis_components.learning.cross_modal import CrossModalLVQ
from peis_components.learning.learner import OnlineLearner

FORMAT = 1
_KINDS: dict[str, type[OnlineLearner]] = {each.__name__: each for each in (AffordanceLearner, CrossModalLVQ)}
_MOST_BYTES = 1 << 30


class NewerFormat(ValueError):
    pass


def dumps(model: OnlineLearner) -> bytes:
    if type(model) not in _KINDS.values():
        raise ValueError(f"only {' and '.join(_KINDS)} can be saved")
    clone(model).adopt(model.learned())  # a setting that was changed since may not fit what it learned
    settings = model.get_params()
    if not isinstance(settings["random_state"], int | np.integer):
        settings["random_state"] = None  # the seed that it gave is in the state
    header = {"format": FORMAT, "kind": type(model).__name__, "settings": settings}
    file = io.BytesIO()
    np.savez(file, header=np.array(json.dumps(header, default=np.generic.item)), **model.learned())  # type: ignore[arg-type]
    return file.getvalue()


def loads(data: bytes) -> OnlineLearner:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MOST_BYTES:
                raise ValueError(f"it takes over {_MOST_BYTES >> 30} GiB")
        state = dict(np.load(io.BytesIO(data), allow_pickle=False))
        header = json.loads(state.pop("header").item())
        if header["format"] > FORMAT:
            raise NewerFormat(
                f"the model has format {header['format']}, and this peis reads up to {FORMAT}. Upgrade peis."
            )
        settings = {name: tuple(each) if isinstance(each, list) else each for name, each in header["settings"].items()}
        return _KINDS[header["kind"]](**settings).adopt(state)
    except NewerFormat:
        raise
    except (zipfile.BadZipFile, ValueError, LookupError, TypeError, EOFError) as error:
        raise ValueError(f"this is no saved model, or a damaged one: {error}") from None


def save(model: OnlineLearner, path: str | Path) -> None:
    """A crash leaves the old file or the new."""
    data = dumps(model)
    draft = Path(f"{path}.{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | Path) -> OnlineLearner:
    return loads(Path(path).read_bytes())
