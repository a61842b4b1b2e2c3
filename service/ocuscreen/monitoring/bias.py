"""The bias report: each group's outcomes, and its errors against clinicians' decisions."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations

import numpy as np
from sqlalchemy import Connection

from ocuscreen.domain.vocabulary import Decision
from ocuscreen.monitoring.checks import Check, CheckKind, CheckState
from ocuscreen.monitoring.observing import AutomatedOutcome
from ocuscreen.monitoring.reports import GroupReport, Interval
from ocuscreen.monitoring.sampling import VerdictSample, WeightedVerdict, outcomes_of, weighted_rate
from ocuscreen.store import observations
from ocuscreen.store.observations import Span
from ocuscreen.store.tables import GROUP_COLUMNS

LEAST_IN_A_GROUP = 20
"""Screenings before a group is named, and patients behind each of its rates."""
LEAST_GAP = 0.10
RATES = {"miss_rate": "miss rate", "false_alarm_rate": "false alarm rate"}


def check_bias(
    connection: Connection, span: Span, verdicts: VerdictSample
) -> tuple[list[GroupReport], list[Check]]:
    groups, checks = [], []
    for column in GROUP_COLUMNS:
        tallies, signed = defaultdict(list), defaultdict(list)
        for row in observations.tally(connection, span, column):
            tallies[row[0]].append(row)
        for each in () if verdicts.lacking else verdicts.signed:
            signed[getattr(each.observation, column)].append(each)
        own = [
            GroupReport(
                column=column,
                name=name,
                outcomes=outcomes,
                miss_rate=_error_rate(
                    signed[name], Decision.REFER, AutomatedOutcome.GREEN, AutomatedOutcome.UNSURE
                ),
                false_alarm_rate=_error_rate(
                    signed[name], Decision.NO_REFERRAL, AutomatedOutcome.REFER
                ),
            )
            for name in sorted(filter(None, tallies))
            if (outcomes := outcomes_of(tallies[name])).screenings >= LEAST_IN_A_GROUP
        ]
        groups += own
        checks.append(_check_gaps(column, own, verdicts.lacking))
    return groups, checks


def _error_rate(
    signed: Sequence[WeightedVerdict], verdict: Decision, *wrong: AutomatedOutcome
) -> Interval | None:
    """Estimates how often the model's outcome was in `wrong`, among cases with this verdict."""
    among = [each for each in signed if each.observation.verdict == verdict]
    people = [each.person for each in among]
    if len(set(people)) < LEAST_IN_A_GROUP:
        return None
    flags = np.array([each.observation.stratum in wrong for each in among])
    return weighted_rate(flags, np.array([each.weight for each in among]), people)


def _check_gaps(column: str, groups: Sequence[GroupReport], lacking: str | None) -> Check:
    """Checks the gaps between groups. One alerts when it is large and the intervals do not meet."""
    gaps = [
        (
            worse.low > better.high and worse.value - better.value >= LEAST_GAP,
            worse.value - better.value,
            f"The {label} is {worse.value:.0%} for '{first.name}' "
            f"and {better.value:.0%} for '{second.name}'.",
        )
        for name, label in RATES.items()
        for first, second in permutations(groups, 2)
        if (worse := getattr(first, name)) and (better := getattr(second, name))
    ]
    if not gaps:
        says = lacking or f"It takes two groups, each with {LEAST_IN_A_GROUP} verdicts of one kind."
        return Check(kind=CheckKind.BIAS, subject=column, state=CheckState.TOO_FEW, says=says)
    alerts, gap, says = max(gaps)
    says += "" if alerts else " That is the largest gap, and it is small or may be chance."
    return Check(
        kind=CheckKind.BIAS, subject=column, state=CheckState.of(alerts), value=gap, says=says
    )
