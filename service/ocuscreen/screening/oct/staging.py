"""Fuzzy staging of AMD from biomarker probabilities (AMD staging paper, section 3.3.2).

The paper's bare sum lets every sign that is missing outvote the one that is there: a scan with
only a neovascular membrane scores best as "none". So a biomarker counts by how far it lies above
zero, and a stage needs one of its defining features and none of a later stage's.
"""

import math
from collections.abc import Collection, Mapping

from ocuscreen.domain.amd import SEEN_FROM, Biomarker, Stage, Staging
from ocuscreen.domain.findings import listed
from ocuscreen.domain.vocabulary import Urgency
from ocuscreen.inference.rules import Rules, Significance, defining

STEEPNESS = 5.0
DEFINING_WEIGHT = 3.0


def membership(chance: float, significance: Significance) -> float:
    """How much a biomarker's probability says for a stage (the paper's equation 11)."""
    weights = {Significance.ABSENT: -1.0, Significance.DEFINING: DEFINING_WEIGHT}
    return math.tanh(STEEPNESS * (chance - SEEN_FROM)) * weights.get(
        significance, significance.value
    )


def stage_amd(
    biomarkers: Mapping[Biomarker, float], rules: Rules, unvalidated: Collection[Biomarker] = ()
) -> Staging:
    """Stages AMD from biomarker probabilities. A biomarker that is not given is not assessed."""
    chances = {marker: biomarkers[marker] for marker in Biomarker if marker in biomarkers}

    def strongest(stage: Stage) -> float | None:
        return max((chances[m] for m in defining(rules, stage) if m in chances), default=None)

    weights, contributions, no_later = {}, {}, 1.0
    for stage in reversed(Stage):
        feature = strongest(stage)
        if feature is None and stage != Stage.NONE:
            continue
        contributions[stage] = {
            marker: membership(chance, rules[marker][stage]) - membership(0, rules[marker][stage])
            for marker, chance in chances.items()
        }
        shown = 1.0 if feature is None else (1 - membership(feature, Significance.ABSENT)) / 2
        score = sum(contributions[stage].values())
        weights[stage] = shown * no_later * math.exp(score / DEFINING_WEIGHT)
        no_later *= 1 - shown

    assessed, total = [stage for stage in Stage if stage in weights], sum(weights.values())
    likeliest = max(weights, key=weights.__getitem__)
    # A scar beside an active membrane still needs treatment soon.
    is_urgent = likeliest == Stage.NEOVASCULAR or (strongest(Stage.NEOVASCULAR) or 0) >= SEEN_FROM
    doubtful = [marker for marker in chances if marker in unvalidated]
    if doubtful and not is_urgent:  # by raising the stage past neovascular, they must not reassure
        validated = {marker: chances[marker] for marker in chances if marker not in doubtful}
        is_urgent = stage_amd(validated, rules).urgency == Urgency.URGENT
    return Staging(
        stage=likeliest,
        stages={stage: round(weights[stage] / total, 4) for stage in assessed},
        biomarkers=chances,
        contributions={
            stage: {marker: round(value, 2) + 0.0 for marker, value in contributions[stage].items()}
            for stage in assessed
        },
        biomarkers_not_assessed=[marker for marker in Biomarker if marker not in chances],
        stages_not_assessed=[stage for stage in Stage if stage not in weights],
        unvalidated=doubtful,
        urgency=Urgency.URGENT if is_urgent else Urgency.ROUTINE,
        summary=_summary(likeliest, chances, doubtful, rules),
    )


def _summary(
    stage: Stage, chances: Mapping[Biomarker, float], unvalidated: list[Biomarker], rules: Rules
) -> str:
    def described(marker: Biomarker) -> str:
        caveat = ", model-labelled and unvalidated" if marker in unvalidated else ""
        return f"{marker.label} ({chances[marker]:.2f}{caveat})"

    seen = [marker for marker, chance in chances.items() if chance >= SEEN_FROM]
    if stage == Stage.NONE:
        unseen = [m for m in chances if m not in seen and m not in unvalidated]
        parts = [f"no {listed(unseen, 'or')} seen"] if unseen else []
        parts += [f"seen: {', '.join(map(described, seen))}"] if seen else []
    else:
        grounds = seen or [m for m in defining(rules, stage) if m in chances]
        parts = [f"{stage} AMD, from {', '.join(map(described, grounds))}"]
    if open_questions := [m for m in unvalidated if m not in seen]:
        parts.append(f"{listed(open_questions)} not ruled out")
    if missing := [marker for marker in Biomarker if marker not in chances]:
        parts.append(f"{listed(missing)} not assessed")
    return "; ".join(parts)
