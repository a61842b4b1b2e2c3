"""Brings the `bundle.json` of an earlier release up to the present format, in memory.

What a format left unsaid is filled in with what that release's code assumed, so these values never
change. The site's folder is not written to.
"""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


def _fundus_1_to_2(fields: Fields) -> Fields:
    findings = [
        "diabetic_retinopathy",
        "hypertensive_retinopathy",
        "cataract",
        "amd",
        "other_abnormality",
    ]
    outputs = {
        "modality": ["fundus", "oct", "other"],
        "retina": [*findings, "grade_1", "grade_3", "grade_4", "abnormal"],
    }
    gate = {
        "min_fundus_chance": 0.7,
        "possible_oct_chance": 0.3,
        "sure_oct_chance": 0.95,
        "min_gradable_chance": 0.35,
        "min_disc_chance": 0.5,
        "min_macula_chance": 0.5,
        "max_wide_field_chance": 0.9,
        "likely_eye_chance": 0.8,
        "plain_eye_chance": 0.97,
        "min_colour": 0.03,
        "min_variation": 4,
        "min_brightness": 25,
        "max_burnt_out": 0.25,
        "max_unlit": 0.1,
        "min_field_px": 350,
        "min_field_diameters": 4,
        "min_disc_in_view": 0.85,
        "min_disc_px": 24,
        "max_disc_burnt_out": 0.5,
        "min_disc_sharpness": 0.18,
    }
    return fields | {"outputs": outputs, "gate": gate}


def _oct_1_to_2(fields: Fields) -> Fields:
    gate = {
        "min_contrast": 25,
        "min_contrast_to_noise": 6,
        "min_coverage": 0.6,
        "min_thickness_px": 12,
        "min_width_px": 128,
        "disc_logit": 1,
        "disc_frames": 0.08,
        "min_graded_frames": 0.75,
    }
    return fields | {"gate": gate}


STEPS: dict[tuple[str, int], Callable[[Fields], Fields]] = {
    ("fundus", 1): _fundus_1_to_2,
    ("oct", 1): _oct_1_to_2,
}
"""By kind, and the format that each step starts from."""


def migrated(kind: str, fields: Fields) -> Fields:
    """The fields in the newest format that the steps reach. Any other format is left as it is."""
    while isinstance(number := fields.get("format"), int) and (step := STEPS.get((kind, number))):
        fields = step(fields) | {"format": number + 1}
    return fields
