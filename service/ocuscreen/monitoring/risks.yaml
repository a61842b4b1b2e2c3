# The risk register. Severity and likelihood run from 1 to 5.
# They are model-written judgements, not measurements: a site's safety officer confirms or changes them.
- hazard: A diseased eye comes out green
  harm: Treatment is delayed, and sight may be lost.
  before: {severity: 5, likelihood: 4}
  after: {severity: 5, likelihood: 2}
  mitigations:
    - what: By default no report is final until a clinician signs it.
      test: tests/unit/test_triage.py::test_status_under_each_release
    - what: Green is set to hold a stated miss rate on new patients.
      test: tests/unit/test_thresholds.py::test_joint_bands_hold_the_miss_rate_and_release_more_than_separate_ones
    - what: A bundle that was calibrated on too few diseased patients gives no green.
      test: tests/unit/test_thresholds.py::test_too_few_diseased_patients_give_no_green_however_many_images_they_have
    - what: A patient is green only if each eye was assessed or is absent.
      test: tests/unit/test_triage.py::test_one_eye_alone_does_not_make_a_patient_green
    - what: A random share of greens is graded, and an overturned one sends a correction.
      test: tests/acceptance/test_review.py::test_an_overturned_green_sends_a_correction
    - what: An overturned green alerts until someone has looked into it.
      test: tests/integration/test_monitoring.py::test_an_overturned_green_alerts_until_it_is_acknowledged
  remains: Some diseased eyes are green by design. The rate holds only for images like those that the bundle was calibrated on.

- hazard: A disease that no model looks for is taken to be absent
  harm: A tumour, a detachment or macular oedema goes unseen.
  before: {severity: 5, likelihood: 3}
  after: {severity: 5, likelihood: 2}
  mitigations:
    - what: What was not assessed is listed as such, and never as a negative.
      test: tests/unit/test_triage.py::test_what_no_model_looks_for_is_listed_as_not_assessed
    - what: A catch-all finding keeps other abnormalities out of green.
      test: tests/integration/test_accuracy.py::test_a_detached_retina_is_never_green
    - what: Reports say that photographs do not show oedema.
      test: tests/unit/test_observations.py::test_reports_say_that_photographs_do_not_show_oedema
  remains: The catch-all finding promises no miss rate, and nothing outside the photograph's field is seen.

- hazard: A result goes to the wrong patient or the wrong eye
  harm: One patient is falsely reassured, and another is treated for nothing.
  before: {severity: 5, likelihood: 3}
  after: {severity: 5, likelihood: 1}
  mitigations:
    - what: An image that comes again under another patient holds the report.
      test: tests/acceptance/test_corrections.py::test_an_image_resent_under_another_patient_is_held_until_released
    - what: A picture that plainly shows the other eye is said to, and is not green.
      test: tests/unit/test_triage.py::test_a_picture_of_the_other_eye_is_said_to_be_one
    - what: Reassigning retracts the result from the wrong chart.
      test: tests/acceptance/test_corrections.py::test_reassigning_retracts_from_the_old_chart_and_reports_to_the_right_one
  remains: A patient who was wrongly chosen at the camera, and never corrected, cannot be detected.

- hazard: A camera changes, or is replaced
  harm: Accuracy falls, and no one knows.
  before: {severity: 4, likelihood: 4}
  after: {severity: 4, likelihood: 2}
  mitigations:
    - what: Each camera is compared with its own baseline.
      test: tests/integration/test_monitoring.py::test_a_camera_alerts_when_it_changes_and_not_before
    - what: A camera that comes after the others alerts until it is accepted.
      test: tests/integration/test_monitoring.py::test_a_new_camera_alerts_until_it_is_accepted
    - what: While a camera has an alert, none of its results is final without a clinician.
      test: tests/acceptance/test_monitor.py::test_a_green_waits_for_a_clinician_until_its_cameras_alert_ends
    - what: An unfamiliar image has a higher uncertainty.
      test: tests/unit/test_thresholds.py::test_disagreeing_passes_and_an_unfamiliar_image_raise_uncertainty
    - what: Accuracy is measured against verdicts, weighted for the greens that no one saw.
      test: tests/integration/test_monitoring.py::test_misses_in_the_audit_count_for_the_greens_that_no_one_saw
  remains: A change is noticed only after tens of images, which have been reported by then.

- hazard: Some group of patients is missed more often
  harm: That group loses more sight.
  before: {severity: 4, likelihood: 4}
  after: {severity: 4, likelihood: 3}
  mitigations:
    - what: Each quarter's errors are compared by age, sex, ethnicity and camera.
      test: tests/integration/test_monitoring.py::test_the_quarters_report_names_the_group_that_is_missed
    - what: A site can lower the threshold of a group that is missed.
      test: tests/integration/test_fairness.py::test_calibrating_by_a_column_lowers_the_group_that_is_missed
  remains: The training data has no ethnicity, so nothing is known of it until the site has verdicts. Small groups cannot be judged.

- hazard: A poor or unsuitable image is graded
  harm: The result means nothing, and is believed.
  before: {severity: 4, likelihood: 5}
  after: {severity: 4, likelihood: 2}
  mitigations:
    - what: The gate asks for a retake, and says why.
      test: tests/integration/test_screener.py::test_a_poor_photograph_is_a_retake_with_its_reason
    - what: A wide-field image is never green.
      test: tests/unit/test_triage.py::test_a_wide_field_image_is_never_no_referral
    - what: A child is never green.
      test: tests/unit/test_triage.py::test_a_child_is_never_green_and_never_retaken
  remains: The test of the pixels for a wide field has not been measured on a real one. A child with no recorded age is screened as an adult.

- hazard: Clinicians come to rely on the model
  harm: Its errors are signed unread.
  before: {severity: 4, likelihood: 4}
  after: {severity: 4, likelihood: 3}
  mitigations:
    - what: A referral is never green, and uncertainty sets the colour.
      test: tests/unit/test_thresholds.py::test_uncertainty_sets_the_colour_and_a_referral_is_never_green
    - what: Audit cases hide the model's result until they are graded.
      test: tests/acceptance/test_review.py::test_an_audit_case_hides_the_result_everywhere_until_it_is_graded
  remains: Outside the audit sample, a clinician sees the model's result first.

- hazard: An urgent case waits unread
  harm: Wet AMD, proliferative retinopathy or a detachment worsens.
  before: {severity: 5, likelihood: 3}
  after: {severity: 5, likelihood: 1}
  mitigations:
    - what: A case that waits past its limit alerts.
      test: tests/integration/test_monitoring.py::test_a_case_is_overdue_by_its_rank_and_a_shadow_case_never
    - what: Each check has an alert rule for Prometheus.
      test: tests/shipping/test_alerts.py::test_each_check_fires_its_own_alert
  remains: The site must route the alerts to someone who acts on them.

- hazard: A study or a report is lost in a crash or an outage
  harm: A referral is never made.
  before: {severity: 4, likelihood: 4}
  after: {severity: 4, likelihood: 1}
  mitigations:
    - what: Only what is stored is acknowledged, and a report is repeated until it is.
      test: tests/acceptance/test_durability.py::test_an_acknowledged_study_outlives_kills_and_outages
    - what: Stuck and refused reports alert.
      test: tests/shipping/test_alerts.py::test_the_operations_alerts_fire_when_they_should
  remains: A lost disk takes with it whatever came since the last backup.

- hazard: A healthy eye is referred
  harm: The patient is worried, and others wait longer.
  before: {severity: 2, likelihood: 5}
  after: {severity: 2, likelihood: 3}
  mitigations:
    - what: Each threshold is fitted to a stated share of healthy eyes.
      test: tests/unit/test_thresholds.py::test_a_fitted_threshold_holds_on_new_patients
  remains: Where disease is rare, most of the model's referrals are of healthy eyes.

- hazard: Patients' data is disclosed
  harm: Their privacy is lost.
  before: {severity: 3, likelihood: 4}
  after: {severity: 3, likelihood: 2}
  mitigations:
    - what: Each role can do only its part, and the audit trail says who did what.
      test: tests/acceptance/test_security.py::test_each_role_can_do_only_its_part_and_the_trail_says_who_did_what
    - what: Beyond loopback, the service does not start without TLS unless it is told to.
      test: tests/acceptance/test_security.py::test_beyond_loopback_it_needs_tls_or_leave_to_do_without
    - what: The log holds no patient detail.
      test: tests/unit/test_logs.py::test_an_error_is_logged_with_its_place_and_without_the_value_that_it_quotes
  remains: The service does not encrypt its disk, and exported images keep their DICOM headers.
