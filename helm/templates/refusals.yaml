{{- /* Values that would lose data or leak a secret. This file makes no object. */}}
{{- $inference := .Values.inference }}
{{- $several := or (gt (int $inference.replicas) 1) $inference.autoscaling.enabled .Values.intake.enabled }}
{{- if and $several (not (include "ocuscreen.stateless" .)) }}
{{- fail "more than one replica needs PostgreSQL and S3: set database.secretName and storage.url" }}
{{- end }}

{{- if not (or (eq .Values.dicom.service.type "ClusterIP") .Values.tls.secretName .Values.dicom.allowCleartext) }}
{{- fail "images would cross the network in clear: set tls.secretName, or dicom.allowCleartext" }}
{{- end }}

{{- if and .Values.ingress.enabled (not .Values.ingress.host) }}
{{- fail "an ingress needs ingress.host" }}
{{- end }}

{{- range $workload := include "ocuscreen.workloads" . | splitList " " }}
{{- with (get $.Values $workload).autoscaling }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail (printf "%s.autoscaling.minReplicas is above its maxReplicas" $workload) }}
{{- end }}
{{- end }}
{{- end }}

{{- $instead := dict
  "OCUSCREEN_API_KEY" "use apiKey.secretName"
  "OCUSCREEN_DATABASE_URL" "use database.secretName"
  "OCUSCREEN_STORAGE_URL" "use storage.url"
  "OCUSCREEN_DICOM_CALLERS" "use dicom.callers"
  "OCUSCREEN_DICOM_PORT" "use dicom.service.port"
  "OCUSCREEN_MODELS_DIR" "use models.existingClaim"
  "OCUSCREEN_TLS_CERT" "use tls.secretName"
  "OCUSCREEN_TLS_KEY" "use tls.secretName"
  "OCUSCREEN_ALLOW_CLEARTEXT" "use dicom.allowCleartext"
  "OCUSCREEN_ROLE" "use intake.enabled"
  "OCUSCREEN_DEVICE" "use inference.gpu.enabled"
  "OCUSCREEN_DATA_DIR" "the chart sets it"
  "OCUSCREEN_HOST" "the chart sets it"
  "OCUSCREEN_HTTP_PORT" "the chart sets it"
}}
{{- range $name, $value := .Values.settings }}
{{- with get $instead $name }}
{{- fail (printf "settings.%s: %s" $name .) }}
{{- end }}
{{- if or (regexMatch "(TOKEN|PASSWORD|CLIENT_SECRET|SECRET_ACCESS_KEY)$" $name) (regexMatch "://[^/@]*:[^/]*@" (toString $value)) }}
{{- fail (printf "settings.%s holds a secret: put it in a Secret, named in settingsFromSecrets" $name) }}
{{- end }}
{{- end }}

{{- if not .Values.settings.OCUSCREEN_TIME_ZONE }}
{{- fail "set settings.OCUSCREEN_TIME_ZONE to the cameras' time zone, such as Europe/London: a pod's own is UTC, and charts would be hours out" }}
{{- end }}
