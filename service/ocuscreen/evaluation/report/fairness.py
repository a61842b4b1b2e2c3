"""Each group's errors, and the largest gap between two groups (Fair-Eye Net, section V-B6)."""

from collections.abc import Mapping, Sequence

from fairlearn.metrics import MetricFrame, selection_rate
from pydantic import BaseModel

from ocuscreen.domain.arrays import Flags
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.cases import Columns, LabelledResult, grouped
from ocuscreen.evaluation.data.groups import group_of
from ocuscreen.evaluation.report.figures import Figures
from ocuscreen.statistics import Estimate, Rate


class GroupErrors(BaseModel):
    miss_rate: Rate | None
    false_alarm_rate: Rate | None
    auc: Estimate | None


class Gaps(BaseModel):
    """The highest group's less the lowest's. None unless two groups have the figure."""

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
                miss_rate=_rest(f.sensitivity), false_alarm_rate=_rest(f.specificity), auc=f.auc
            )
            for name, f in figures.items()
        },
        largest_gap=gaps(groups, finding),
    )


def gaps(groups: Mapping[str, Sequence[LabelledResult]], finding: Finding) -> Gaps:
    columns = {name: Columns(cases, finding) for name, cases in groups.items()}
    return Gaps(
        miss_rate=_gap({name: ~c.positive[c.diseased] for name, c in columns.items()}),
        false_alarm_rate=_gap({name: c.positive[~c.diseased] for name, c in columns.items()}),
    )


def _gap(wrong: Mapping[str, Flags]) -> float | None:
    """Of one class at a time: fairlearn gives a group with no diseased eye a miss rate of 0."""
    names = [name for name, flags in wrong.items() for _ in flags]
    if len(set(names)) < 2:
        return None
    errors = [int(flag) for flags in wrong.values() for flag in flags]
    frame = MetricFrame(
        metrics=selection_rate, y_true=errors, y_pred=errors, sensitive_features=names
    )
    return float(frame.difference())


def _rest(rate: Rate | None) -> Rate | None:
    if not rate:
        return None
    value, low, high = 1 - rate.value, 1 - rate.high, 1 - rate.low
    return Rate(value=value, low=low, high=high, count=rate.of - rate.count, of=rate.of)
