# One replica gives the series that come from the database, and another may take over.
# So those rules aggregate the instance away.
groups:
  - name: ocuscreen-operations
    rules:
      - alert: OcuscreenDown
        expr: up{job="ocuscreen"} == 0 or absent(up{job="ocuscreen"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The service, or one of its replicas, does not answer."
          runbook: docs/how-to/runbook.md#ocuscreendown
      - alert: OcuscreenGpuLost
        expr: ocuscreen_gpu_lost == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost its GPU."
          runbook: docs/how-to/runbook.md#ocuscreengpulost
      - alert: OcuscreenErrors
        expr: sum by (namespace) (increase(ocuscreen_errors_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The service has logged errors."
          runbook: docs/how-to/runbook.md#ocuscreenerrors
      - alert: OcuscreenTurningAway
        expr: |
          sum by (namespace, way) (
            increase(ocuscreen_refusals_total{cause=~"429|503|busy|unavailable"}[5m])
          ) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Work sent by {{ $labels.way }} is being turned away."
          runbook: docs/how-to/runbook.md#ocuscreenturningaway
      - alert: OcuscreenQueueGrowing
        expr: |
          max by (namespace) (ocuscreen_queue_depth{queue="studies"}) > 50
          and max by (namespace) (ocuscreen_queue_depth{queue="studies"})
            >= max by (namespace) (ocuscreen_queue_depth{queue="studies"} offset 10m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} studies wait, and the queue is not going down."
          runbook: docs/how-to/runbook.md#ocuscreenqueuegrowing
      - alert: OcuscreenDeliveriesStuck
        expr: max by (namespace, destination) (ocuscreen_oldest_report_seconds) > 900
        labels: {severity: critical}
        annotations:
          summary: "A report for {{ $labels.destination }} has waited over 15 minutes."
          runbook: docs/how-to/runbook.md#ocuscreendeliveriesstuck
      - alert: OcuscreenJobFailing
        expr: max by (namespace) (ocuscreen_failing_jobs) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A background job keeps failing."
          runbook: docs/how-to/runbook.md#ocuscreenjobfailing
      - alert: OcuscreenReportRefused
        expr: max by (namespace, destination) (ocuscreen_refused_reports) > 0
        labels: {severity: critical}
        annotations:
          summary: "Reports that {{ $labels.destination }} refused wait for an operator."
          runbook: docs/how-to/runbook.md#ocuscreenreportrefused
      - alert: OcuscreenResultHeld
        expr: |
          sum by (namespace, kind) (
            increase(ocuscreen_flags_total{kind=~"other_patient|after_withdrawal|old_study"}[6h])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "A result was held back, with the flag {{ $labels.kind }}."
          runbook: docs/how-to/runbook.md#ocuscreenresultheld
      - alert: OcuscreenChecksStopped
        expr: |
          time() - max by (namespace) (ocuscreen_checks_run_timestamp_seconds) > 1800
          or absent(ocuscreen_checks_run_timestamp_seconds)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The scheduled checks are not running, so no clinical alert can fire."
          runbook: docs/how-to/runbook.md#ocuscreenchecksstopped
  - name: ocuscreen-clinical
    rules:
      - alert: OcuscreenCaseOverdue
        expr: max by (namespace, subject) (ocuscreen_check_alerting{check="overdue", subject=~"urgent|unspecified"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "An urgent case, or an unspecified abnormality, has waited too long."
          runbook: docs/how-to/runbook.md#ocuscreencaseoverdue
      - alert: OcuscreenCaseOverdue
        expr: max by (namespace, subject) (ocuscreen_check_alerting{check="overdue", subject!~"urgent|unspecified"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "A case has waited too long for a clinician."
          runbook: docs/how-to/runbook.md#ocuscreencaseoverdue
      - alert: OcuscreenGreenOverturned
        expr: max by (namespace) (ocuscreen_check_alerting{check="overturned_green"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "A clinician overturned a green result."
          runbook: docs/how-to/runbook.md#ocuscreengreenoverturned
      - alert: OcuscreenDrift
        expr: max by (namespace, subject, modality) (ocuscreen_check_alerting{check="drift"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "The images of {{ $labels.subject }} have changed."
          runbook: docs/how-to/runbook.md#ocuscreendrift
      - alert: OcuscreenOutsideReference
        expr: max by (namespace, subject, modality) (ocuscreen_check_alerting{check="reference"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "The images of {{ $labels.subject }} are unlike those that the models were validated on."
          runbook: docs/how-to/runbook.md#ocuscreenoutsidereference
      - alert: OcuscreenNewCamera
        expr: max by (namespace, subject, modality) (ocuscreen_check_alerting{check="new_camera"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subject }} is in use, and no one has accepted it."
          runbook: docs/how-to/runbook.md#ocuscreennewcamera
      - alert: OcuscreenAccuracyLow
        expr: max by (namespace, subject, modality) (ocuscreen_check_alerting{check="auc"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "AUC for {{ $labels.subject }} is low against clinicians' verdicts."
          runbook: docs/how-to/runbook.md#ocuscreenaccuracylow
      - alert: OcuscreenMiscalibrated
        expr: max by (namespace, subject, modality) (ocuscreen_check_alerting{check="calibration"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "Probabilities of {{ $labels.subject }} do not match clinicians' verdicts."
          runbook: docs/how-to/runbook.md#ocuscreenmiscalibrated
      - alert: OcuscreenBiasGap
        expr: max by (namespace, subject) (ocuscreen_check_alerting{check="bias"}) == 1
        labels: {severity: warning}
        annotations:
          summary: "Errors differ by {{ $labels.subject }}."
          runbook: docs/how-to/runbook.md#ocuscreenbiasgap
      - alert: OcuscreenRiskReviewDue
        expr: max by (namespace) (ocuscreen_check_alerting{check="risk_review"}) == 1
        labels: {severity: info}
        annotations:
          summary: "The six-monthly risk review is due."
          runbook: docs/how-to/runbook.md#ocuscreenriskreviewdue
      - alert: OcuscreenValidationDue
        expr: max by (namespace) (ocuscreen_check_alerting{check="outside_validation"}) == 1
        labels: {severity: info}
        annotations:
          summary: "The yearly outside validation is due."
          runbook: docs/how-to/runbook.md#ocuscreenvalidationdue
