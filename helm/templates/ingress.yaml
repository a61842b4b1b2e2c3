{{- $name := include "ocuscreen.name" . }}
{{- with .Values.ingress }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels: {{- include "ocuscreen.labels" $ | nindent 4 }}
  {{- $annotations := deepCopy .annotations }}
  {{- if $.Values.tls.secretName }}
  {{- /* The pods then speak only HTTPS. Other controllers ignore the annotation. */}}
  {{- $annotations = merge $annotations (dict "nginx.ingress.kubernetes.io/backend-protocol" "HTTPS") }}
  {{- end }}
  annotations: {{ toJson $annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote .host }}]
      {{- with .tlsSecretName }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          {{- if $.Values.intake.enabled }}
          - path: /v1/dicomweb
            pathType: Prefix
            backend: {service: {name: {{ $name }}-intake, port: {name: http}}}
          {{- end }}
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ $name }}, port: {name: http}}}
{{- end }}
{{- end }}
