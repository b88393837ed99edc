"""A model as an .npz of plain arrays, with a header in JSON. Nothing is pickled.

Format 1 is one learner on bare rows. Format 2 is an `AffordanceModel`, with each action's arrays under its number.
"""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from peis_components.files import write_whole
from peis_components.learning.affordance import AffordanceLearner
from peis_components.learning.clustering import Array
from peis_components.learning.cross_modal import CrossModalLVQ
from peis_components.learning.features import Encoding
from peis_components.learning.learner import OnlineLearner
from peis_components.learning.model import UNNAMED, AffordanceModel, NamedLearner

FORMAT = 2
_KINDS: dict[str, type[OnlineLearner]] = {each.__name__: each for each in (AffordanceLearner, CrossModalLVQ)}
_MOST_BYTES = 1 << 30


class NewerFormat(ValueError):
    pass


def dumps(model: OnlineLearner | AffordanceModel) -> bytes:
    if isinstance(model, AffordanceModel):
        actions = [
            {"action": action, "objects": each.objects.columns, "effects": each.effects.columns}
            | _described(each.learner)
            for action, each in model.items()
        ]
        settings = {name: getattr(model, name) for name in ("method", "n_classes", "n_steps", "random_state")}
        header = {"format": FORMAT, "settings": settings, "actions": actions}
        states = [each.learner.learned() for each in model.values()]
        arrays = {f"{number}/{key}": array for number, state in enumerate(states) for key, array in state.items()}
    else:
        header = {"format": 1} | _described(model)
        arrays = model.learned()
    file = io.BytesIO()
    np.savez(file, header=np.array(json.dumps(header, default=np.generic.item)), **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def _described(learner: OnlineLearner) -> dict[str, Any]:
    if type(learner) not in _KINDS.values():
        raise ValueError(f"only AffordanceModel, {' and '.join(_KINDS)} can be saved")
    clone(learner).adopt(learner.learned())  # a setting that was changed since may not fit what it learned
    settings = learner.get_params()
    if not isinstance(settings["random_state"], int | np.integer):
        settings["random_state"] = None  # the seed that it gave is in the state
    return {"kind": type(learner).__name__, "settings": settings}


def loads_model(data: bytes, action: str = UNNAMED) -> AffordanceModel:
    """Open any saved model or learner. If it names no action, it is taken to be of `action`."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MOST_BYTES:
                raise ValueError(f"it takes over {_MOST_BYTES >> 30} GiB")
        arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
        header = json.loads(arrays.pop("header").item())
        if header["format"] > FORMAT:
            raise NewerFormat(
                f"the model has format {header['format']}, and this peis reads up to {FORMAT}. Upgrade peis."
            )
        model = _of_one_learner(header, arrays) if header["format"] == 1 else _of_actions(header, arrays)
    except NewerFormat:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError, EOFError) as error:
        raise ValueError(f"this is no saved model, or a damaged one: {error}") from None
    if list(model) == [UNNAMED]:
        model.actions = {action: model[UNNAMED]}
    return model


def _learner(header: dict[str, Any], state: dict[str, Array]) -> OnlineLearner:
    settings = {name: tuple(each) if isinstance(each, list) else each for name, each in header["settings"].items()}
    return _KINDS[header["kind"]](**settings).adopt(state)


def _named(learner: OnlineLearner, objects: Any, effects: Any) -> NamedLearner:
    inputs, outputs = Encoding("object", tuple(map(tuple, objects))), Encoding("effect", tuple(map(tuple, effects)))
    if len(objects) not in (0, learner.n_features_in_) or len(effects) not in (0, learner.n_effects_):
        raise ValueError("the names do not fit the features")
    return NamedLearner(learner, inputs, outputs)


def _of_one_learner(header: dict[str, Any], state: dict[str, Array]) -> AffordanceModel:
    learner = _learner(header, state)
    model = AffordanceModel("paper" if isinstance(learner, CrossModalLVQ) else "default", learner.n_classes)
    objects, effects = ([(name, None) for name in state[key].tolist()] for key in ("names", "effect_names"))
    model.actions[UNNAMED] = _named(learner, objects, effects)
    return model


def _of_actions(header: dict[str, Any], arrays: dict[str, Array]) -> AffordanceModel:
    model = AffordanceModel(**header["settings"])
    for number, each in enumerate(header["actions"]):
        state = {key.partition("/")[2]: array for key, array in arrays.items() if key.startswith(f"{number}/")}
        model.actions[each["action"]] = _named(_learner(each, state), each["objects"], each["effects"])
    return model


def loads(data: bytes) -> Any:
    """Return a learner, or an `AffordanceModel` if there are actions or categories, which a bare learner would lose."""
    model = loads_model(data)
    if list(model) != [UNNAMED]:
        return model
    only = model[UNNAMED]
    has_categories = any(value is not None for _, value in only.objects.columns + only.effects.columns)
    return model if has_categories else only.learner


def save(model: OnlineLearner | AffordanceModel, path: str | Path) -> None:
    """A crash leaves the old file or the new."""
    write_whole(dumps(model), path)


def load(path: str | Path) -> Any:
    return loads(Path(path).read_bytes())


def load_model(path: str | Path, action: str = UNNAMED) -> AffordanceModel:
    return loads_model(Path(path).read_bytes(), action)
