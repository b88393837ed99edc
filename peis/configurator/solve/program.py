"""The integer program behind the search, on HiGHS."""

from collections import Counter
from collections.abc import Mapping

import highspy

from peis.configurator.model.options import Option


class Program:
    """One binary variable for each option."""

    def __init__(self, costs: Mapping[Option, float]) -> None:
        self._columns = {option: index for index, option in enumerate(costs)}
        self._highs = highs = highspy.Highs()
        highs.silent()
        highs.setOptionValue("mip_rel_gap", 0.0)
        count = len(costs)
        highs.addCols(count, list(costs.values()), [0.0] * count, [1.0] * count, 0, [], [], [])
        highs.changeColsIntegrality(count, list(range(count)), [highspy.HighsVarType.kInteger] * count)

    def require(self, any_of: list[Option], when: Option | None = None, count: int = 1) -> None:
        """An option counts as often as it is listed."""
        row = {option: float(min(times, count)) for option, times in Counter(any_of).items()}
        if when:
            row[when] = row.get(when, 0) - count
        self._add_row(row, 0 if when else count, highspy.kHighsInf)

    def at_most_one(self, options: list[Option]) -> None:
        if len(options) > 1:
            self._add_row(dict.fromkeys(options, 1.0), 0, 1)

    def solve(self, seconds: float) -> tuple[list[Option] | None, bool]:
        if seconds <= 0:
            return None, False
        highs = self._highs
        highs.setOptionValue("time_limit", seconds)
        highs.run()
        proved = highs.getModelStatus() in (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kInfeasible)
        if highs.getInfo().primal_solution_status != highspy.SolutionStatus.kSolutionStatusFeasible:
            return None, proved
        values = highs.getSolution().col_value
        return [option for option, index in self._columns.items() if values[index] > 0.5], proved

    def _add_row(self, row: Mapping[Option, float], lower: float, upper: float) -> None:
        self._highs.addRow(lower, upper, len(row), [self._columns[option] for option in row], list(row.values()))
