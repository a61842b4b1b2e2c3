"""Paired tests between two bundles on the same images: DeLong's for AUC, and McNemar's."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from ocuscreen import statistics
from ocuscreen.domain.findings import Finding
from ocuscreen.evaluation.cases import (
    FindingArrays,
    LabelledResult,
    held_out,
    with_pool,
)


class Comparison(BaseModel):
    first: str
    second: str
    finding: Finding
    source: str
    images: int
    auc_difference: float | None
    delong_p: float | None
    only_first_right: int
    only_second_right: int
    mcnemar_p: float


def compare(
    first: str,
    first_cases: Sequence[LabelledResult],
    second: str,
    second_cases: Sequence[LabelledResult],
) -> Iterator[Comparison]:
    for finding in Finding:
        theirs = {case.row: case for case in FindingArrays(held_out(second_cases), finding).cases}
        ours = FindingArrays(held_out(first_cases), finding).cases
        for source, cases in with_pool([case for case in ours if case.row in theirs]).items():
            one = FindingArrays(cases, finding)
            other = FindingArrays((theirs[case.row] for case in cases), finding)
            delong = statistics.delong(one.diseased, one.probability, other.probability)
            difference, delong_p = delong or (None, None)
            only_first, only_second, mcnemar_p = statistics.mcnemar(one.correct, other.correct)
            yield Comparison(
                first=first,
                second=second,
                finding=finding,
                source=source,
                images=len(cases),
                auc_difference=difference,
                delong_p=delong_p,
                only_first_right=only_first,
                only_second_right=only_second,
                mcnemar_p=mcnemar_p,
            )
