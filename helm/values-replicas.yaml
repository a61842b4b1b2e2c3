# An example with every part turned on. Copy it, and change the names and addresses.
image: {repository: registry.example.org/ocuscreen}
apiKey: {secretName: ocuscreen}
database: {secretName: ocuscreen}
storage: {url: s3://eye-screening/images, secretName: ocuscreen-s3, region: eu-west-2}
settings:
  OCUSCREEN_TIME_ZONE: Europe/London
  OCUSCREEN_PACS_URL: dicom://PACS@pacs.example.org:104
  OCUSCREEN_EMR_URL: mllp://emr.example.org:2575
  OCUSCREEN_MAX_BACKLOG: 1000000

inference:
  gpu: {enabled: true}
  autoscaling: {enabled: true, studiesPerReplica: 200}
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
intake:
  enabled: true

dicom:
  allowCleartext: true # or set tls.secretName, if the PACS speaks TLS
  callers: [{aeTitle: PACS, cidr: 192.0.2.5/32}]
  service: {type: LoadBalancer}
ingress:
  enabled: true
  className: nginx
  host: eyes.example.org
  tlsSecretName: eyes-tls
  annotations: {nginx.ingress.kubernetes.io/proxy-body-size: 1000m}
  proxyCidrs: [198.51.100.0/24]

monitoring: {serviceMonitor: true, alerts: true, dashboard: true}
