"""Each group's errors, and the largest gap between two groups (Fair-Eye Net, section V-B6)."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from ocuscreen.domain.arrays import Flags
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.cases import FindingArrays, LabelledResult, grouped
from ocuscreen.evaluation.data.groups import group_of
from ocuscreen.evaluation.report.figures import Figures
from ocuscreen.statistics import Estimate, Rate


class GroupErrors(BaseModel):
    miss_rate: Rate | None
    false_alarm_rate: Rate | None
    auc: Estimate | None


class Gaps(BaseModel):
    """The highest group's rate less the lowest's. None unless two groups have the figure."""

    miss_rate: float | None
    false_alarm_rate: float | None


class Fairness(BaseModel):
    groups: dict[str, GroupErrors]
    largest_gap: Gaps


def by_column(cases: Sequence[LabelledResult], column: str) -> dict[str, list[LabelledResult]]:
    return grouped(cases, lambda case: group_of(case.row, column))


def fairness(
    groups: Mapping[str, Sequence[LabelledResult]], figures: Mapping[str, Figures], finding: Finding
) -> Fairness:
    return Fairness(
        groups={
            name: GroupErrors(
                miss_rate=_complement(f.sensitivity),
                false_alarm_rate=_complement(f.specificity),
                auc=f.auc,
            )
            for name, f in figures.items()
        },
        largest_gap=gaps(groups, finding),
    )


def gaps(groups: Mapping[str, Sequence[LabelledResult]], finding: Finding) -> Gaps:
    columns = {name: FindingArrays(cases, finding) for name, cases in groups.items()}
    return Gaps(
        miss_rate=_gap({name: ~c.positive[c.diseased] for name, c in columns.items()}),
        false_alarm_rate=_gap({name: c.positive[~c.diseased] for name, c in columns.items()}),
    )


def _gap(wrong: Mapping[str, Flags]) -> float | None:
    """Returns the range of the groups' error rates. A group with no such eye has no rate."""
    rates = [float(flags.mean()) for flags in wrong.values() if len(flags)]
    return max(rates) - min(rates) if len(rates) > 1 else None


def _complement(rate: Rate | None) -> Rate | None:
    if not rate:
        return None
    value, low, high = 1 - rate.value, 1 - rate.high, 1 - rate.low
    return Rate(value=value, low=low, high=high, count=rate.of - rate.count, of=rate.of)
