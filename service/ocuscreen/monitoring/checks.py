"""The one table of checks, and what each can say."""

from enum import StrEnum

from ocuscreen.domain.value import Value


class CheckKind(StrEnum):
    label: str
    alert: str
    """Its name in the alert rules, and its heading in the runbook."""
    advice: str
    ended_by: str | None
    """What a person does to end the alert, where it does not end by itself."""

    def __new__(
        cls, key: str, label: str, alert: str, advice: str, ended_by: str | None = None
    ) -> "CheckKind":
        member = str.__new__(cls, key)
        member._value_, member.label, member.alert = key, label, f"Ocuscreen{alert}"
        member.advice, member.ended_by = advice, ended_by
        return member

    OVERDUE = "overdue", "Waiting cases", "CaseOverdue", "A clinician should take these first."
    OVERTURNED_GREEN = (
        "overturned_green",
        "Overturned greens",
        "GreenOverturned",
        "Make sure that each patient is recalled, and look for what the cases have in common.",
        "Mark as looked into",
    )
    DRIFT = (
        "drift",
        "Drift",
        "Drift",
        "Clean the lens and check the settings. If the change was meant, validate the camera.",
        "Accept as it now is",
    )
    REFERENCE = (
        "reference",
        "Reference",
        "OutsideReference",
        "Service the camera, or validate and calibrate on its images.",
    )
    NEW_CAMERA = (
        "new_camera",
        "New camera",
        "NewCamera",
        "Validate the models on its images. Until it is accepted, its greens need signing.",
        "Accept the camera",
    )
    AUC = (
        "auc",
        "AUC",
        "AccuracyLow",
        "Have a clinician sign every result, and evaluate the exported verdicts by camera.",
    )
    CALIBRATION = (
        "calibration",
        "Calibration",
        "Miscalibrated",
        "Export the verdicts, and calibrate on them.",
    )
    BIAS = "bias", "Bias", "BiasGap", "Look for a cause in the group's cameras and image quality."
    RISK_REVIEW = (
        "risk_review",
        "Risk review",
        "RiskReviewDue",
        "Write a new dossier, and go through its risk register.",
        "Mark as done",
    )
    OUTSIDE_VALIDATION = (
        "outside_validation",
        "Outside validation",
        "ValidationDue",
        "Evaluate on new images that were graded without the model's result.",
        "Mark as done",
    )

    @property
    def is_of_camera(self) -> bool:
        return self in (CheckKind.DRIFT, CheckKind.REFERENCE, CheckKind.NEW_CAMERA)


class CheckState(StrEnum):
    ALERT = "alert"
    ACKNOWLEDGED = "acknowledged"
    TOO_FEW = "too_few"
    OK = "ok"

    @classmethod
    def of(cls, alerts: bool) -> "CheckState":
        return cls.ALERT if alerts else cls.OK

    @property
    def label(self) -> str:
        return "OK" if self == CheckState.OK else self.replace("_", " ").capitalize()


class Check(Value):
    kind: CheckKind
    subject: str = ""
    """A camera, a finding, a way to group patients or a rank of the worklist. Never a patient."""
    modality: str = ""
    state: CheckState
    value: float | None = None
    says: str

    @property
    def about(self) -> str:
        return f"{self.subject} (OCT)" if self.modality == "oct" else self.subject
