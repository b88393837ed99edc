"""The method `rules`: triples that are mined afresh from all the episodes, beside those that were written."""

from collections import Counter
from collections.abc import Sequence

from peis_components.affordances import curiosity
from peis_components.affordances.episodes import Channels, Episode
from peis_components.affordances.predictor import Forecast, Question, by_triples
from peis_components.affordances.repository import Acts, learn, made
from peis_components.affordances.store import WIDEST
from peis_components.affordances.triples import Repository, Triple


class Rules:
    """It never changes, so it can be asked while its successor is being mined."""

    def __init__(self, episodes: Sequence[Episode], acts: Acts, written: Sequence[Triple]) -> None:
        self._episodes, self._acts = episodes, acts
        self.repository = learn(episodes, acts, written)
        self._for_goals: tuple[Acts, Repository] = {}, Repository()  # the last that were asked about

    def foresee(self, thing: Channels, body: str, question: Question) -> list[Forecast]:
        goals, mined = self._for_goals
        if question.goals and question.goals != goals:
            mined = learn(self._episodes, question.goals)
            self._for_goals = question.goals, mined
        forecasts = [each for each in by_triples(self.repository, body, thing) if each.act not in question.goals]
        if question.goals:
            forecasts += by_triples(mined, body, thing)
        if question.with_doubt:
            outcomes = {**self._acts, **question.goals}
            for each in forecasts:
                own = [one for one in self._episodes if (one.body, one.action) == (body, each.behaviour)]
                results = [made(one, outcomes[each.act]) for one in own]
                each.doubt = curiosity.doubt([one.object for one in own], results, thing) or ""
        return forecasts


def check_minable(episode: Episode, acts: Acts) -> None:
    if max(len(episode.object), len(episode.effect)) > WIDEST:
        raise ValueError(f"rules are mined from up to {WIDEST} channels")
    for name, count in Counter([*episode.object, *episode.effect, *acts, "action", "agent", "body"]).items():
        if count > 1:
            raise ValueError(f'"{name}" would mean two things. Give each channel a name of its own.')
