# With a time zone in `settings`, these give one replica, with SQLite and the images on a volume.
# No secret is a value: each is a reference to a Secret in the release's namespace.

image:
  # Build the Dockerfile, and push it where the cluster can pull it.
  repository: ocuscreen
  # The chart's version if empty. Pods with a GPU add "-cuda" to it.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Any other variable of docs/reference/settings.md, such as OCUSCREEN_PACS_URL: dicom://PACS@pacs:104
# OCUSCREEN_TIME_ZONE is required: the cameras' zone, such as Europe/London.
settings: {}
# Secrets whose every key becomes a variable: for tokens, and for URLs that hold a password.
settingsFromSecrets: []

# The administrator's key. With no Secret, the first start makes one and prints it to its log.
apiKey:
  secretName: ""
  key: api-key

# PostgreSQL's URL, as postgresql://user:password@host/name. With no Secret, SQLite on the volume.
database:
  secretName: ""
  key: url

storage:
  # s3://bucket/prefix. If empty, the images are on the volume.
  url: ""
  # Holds AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Not needed with a workload identity.
  secretName: ""
  region: ""
  # For a store other than Amazon's.
  endpoint: ""

# Used unless there is both a database and a bucket. Uninstalling leaves it in place.
volume:
  size: 50Gi
  storageClass: ""
  existingClaim: ""

# A claim with the site's own bundles, which is mounted read-only.
models:
  existingClaim: ""

# A kubernetes.io/tls Secret. It turns TLS on in the pods, for HTTP and DICOM.
tls:
  secretName: ""

# Screens, delivers and serves the pages. It also takes studies in, unless `intake` is enabled.
inference:
  replicas: 1
  gpu:
    enabled: false
    resource: nvidia.com/gpu
  # A pod starts a worker for each core of its CPU limit, or with no limit of the whole node.
  resources:
    requests: {cpu: "2", memory: 2Gi}
    limits: {cpu: "4", memory: 6Gi}
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 8
    cpuPercent: 70
    # Above 0, also add a replica for so many waiting studies. It needs an external metrics adapter.
    studiesPerReplica: 0
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Pods of their own for C-STORE and STOW-RS, so that inference scales apart from them.
intake:
  enabled: false
  replicas: 2
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {cpu: "2", memory: 3Gi}
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 4
    cpuPercent: 70
  nodeSelector: {}
  tolerations: []
  affinity: {}

dicom:
  # Who may send, such as [{aeTitle: PACS, cidr: 10.0.0.5/32}]. The title may be "*".
  # With none, the node is reached only by `kubectl port-forward`.
  callers: []
  # Lets DICOM in from outside the cluster with no `tls.secretName`, for a network that you trust.
  allowCleartext: false
  service:
    type: ClusterIP
    port: 11112
    annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # If empty, the ingress controller's own certificate is used.
  tlsSecretName: ""
  annotations: {}
  # The controller's addresses, whose X-Forwarded-For and X-Forwarded-Proto are believed.
  proxyCidrs: []

networkPolicy:
  enabled: true
  # Peers that may use HTTP: by default every pod, the ingress controller and Prometheus among them.
  httpFrom: [{namespaceSelector: {}}]
  # Peers that may use DICOM besides `dicom.callers`, where the network tells pods by label alone.
  dicomFrom: []
  # If any rule is given, the pods reach only DNS and what the rules allow.
  egress: []

# For the Prometheus Operator, and for Grafana's dashboard sidecar.
monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false
  # Such as the `release` label by which a Prometheus picks its monitors and rules.
  labels: {}
  # How Prometheus checks the certificate of `tls.secretName`.
  tlsConfig: {}

serviceAccount:
  annotations: {}
podAnnotations: {}
podLabels: {}
# For authorities' certificates. The migration job has them too.
extraVolumes: []
extraVolumeMounts: []
