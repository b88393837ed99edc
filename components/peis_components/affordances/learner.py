"""`experience` at a workplace, where it acknowledges an explorer's episodes and predicts for the thing in view."""

from typing import Any

import peis
from peis_components.affordances.episodes import as_channels, named
from peis_components.affordances.experience import Experience, Methods, Receipt


class Learner(Experience):
    """Only a task that wants its `Affordances` has it taught. One that wants a `Prediction` moves nothing."""

    methods: Methods = ["default"]
    at: str | None = None

    scene = peis.Inputs("ObjectFeatures", at="<at>", at_least=0, at_most=1, wanted_with="prediction")
    receipt = peis.Output("Receipt", at="<at>", event=True)
    prediction = peis.Output("Prediction", at="<at>")

    _trouble = ""

    def _add_ports(self) -> None:
        taught_for = "" if self.frozen else "models"
        self.episode = self.add("episode", peis.Input("Episode", at="<at>", optional=True, wanted_with=taught_for))
        self._models = self.add("models", peis.Output("Affordances", at="<at>"))

    async def _take(self, port: peis.Input, first: peis.Tuple) -> list[Receipt]:
        if port is not self.episode:
            await self._look(first)
            return []
        receipts = await super()._take(port, first)
        for each in receipts:
            await self.receipt.emit(each)
        return receipts

    async def _look(self, t: peis.Tuple) -> None:
        if "features" not in t.value:
            self.prediction.delete()
            return
        try:
            actions = await self._predict(t.value["features"], t.value.get("terms"))
        except peis.Refused as error:
            if str(error) != self._trouble:
                self.log.warning("it cannot predict for the thing in view: %s", error)
            self._trouble = str(error)
            self.prediction.delete()
        else:
            self.prediction.put({"time": t.value.get("time"), "actions": actions}, cause=t)

    @peis.action(safe=True)
    async def predict(self, features: Any) -> dict[str, Any]:
        """Say what each action would do to an object with these features."""
        return await self._predict(features, None)

    async def _predict(self, features: Any, terms: Any) -> dict[str, Any]:
        async with self._one_at_a_time:
            models = await self._recall()
            try:
                return await self.blocking(models.predict, as_channels(named(features, terms), "in_")) if models else {}
            except ValueError as error:
                raise peis.Refused(str(error)) from None
