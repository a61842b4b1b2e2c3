"""An image's quality: what it can be graded for, what is wrong with it, and how it looks."""

from enum import StrEnum
from typing import Self

from ocuscreen.domain.findings import Finding
from ocuscreen.domain.value import Share, Value


class Problem(StrEnum):
    advice: str

    def __new__(cls, key: str, advice: str) -> "Problem":
        member = str.__new__(cls, key)
        member._value_, member.advice = key, advice
        return member

    UNREADABLE = "unreadable", "the image cannot be read; send it again"
    NOT_FUNDUS = (
        "not_fundus",
        "the image is neither a colour fundus photograph nor an OCT scan; send one of those",
    )
    WIDE_FIELD = (
        "wide_field",
        "wide-field images and montages are outside the intended use; send a standard field",
    )
    SEVERAL_PICTURES = "several_pictures", "the file holds several pictures; send each on its own"
    DISC_OUT_OF_FRAME = "disc_out_of_frame", "the optic disc is not in view; centre it"
    MACULA_OUT_OF_FRAME = "macula_out_of_frame", "the macula is not in view; centre it"
    TOO_FEW_PIXELS = "too_few_pixels", "the image has too few pixels; send it at full size"
    TOO_DARK = "too_dark", "the image is too dark; raise the flash or let the pupil widen"
    SHADOW = "shadow", "a shadow hides part of the retina; let the pupil widen, and centre on it"
    TOO_BRIGHT = "too_bright", "the image is too bright; lower the flash"
    BLUR = "blur", "the image is blurred or hazy; refocus and check that the lens is clean"
    NOISE = "noise", "the image is too noisy; raise the flash and lower the gain"
    FALSE_COLOUR = (
        "false_colour",
        "the colours are swapped or false; export a photograph in RGB, and a scan in grey",
    )
    UNFAMILIAR = (
        "unfamiliar",
        "the image is unlike the photographs that were tested; send a plain fundus photograph",
    )
    NO_RETINA = "no_retina", "the scan shows no retina; centre it in depth and scan again"
    LOW_SIGNAL = "low_signal", "the scan has too little signal; let the patient blink, then refocus"
    UPSIDE_DOWN = "upside_down", "the scan is upside down; send it with the vitreous at the top"
    NOT_MACULA = "not_macula", "the scan is unlike any of a macula that was tested; scan the macula"
    DISC_SCAN = "disc_scan", "the scan is of the optic disc; scan the macula"


FRAMING = {Problem.DISC_OUT_OF_FRAME, Problem.MACULA_OUT_OF_FRAME}
"""These say which view a picture is, and not that it is a poor one."""


class Quality(Value):
    gradable: bool
    """Whether it is good enough for any finding."""
    score: Share
    """Higher is better; below 0.5 the image is ungradable."""
    problems: list[Problem]
    """A gradable image may have some: they are why it does not serve for every finding."""
    gradable_for: list[Finding] = []
    """The findings that it is good enough to rule out."""


def refused(problem: Problem) -> Quality:
    """The quality of an image that is turned away outright."""
    return Quality(gradable=False, score=0, problems=[problem])


def score_of(headroom: float) -> float:
    """Maps a measure over its limit to a score from 0 to 1, which is a half at the limit."""
    return round(headroom**3 / (1 + headroom**3), 4)


class Features(Value):
    brightness: float
    """The median of the brightest channel, 0 to 255."""
    contrast: float
    """From the darkest twentieth to the brightest, in grey levels."""
    saturation: float
    sharpness: float | None = None
    """Vessel-scale contrast over disc-scale contrast, where a disc was found."""
    disc_size: float | None = None
    """The disc's diameter over the field's, which tells the lens's angle."""
    disc_novelty: float | None = None
    retina_novelty: float | None = None
    """How far the picture is from what each network was trained on."""

    def with_measures(self, **measures: float | None) -> Self:
        known = {name: round(value, 3) for name, value in measures.items() if value is not None}
        return self.model_copy(update=known)
