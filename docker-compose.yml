# One site on one machine: `make .env && docker compose up --detach`. See docs/how-to/deployment.md.
name: ocuscreen

x-service: &service
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  stop_grace_period: 45s
  depends_on:
    postgres: {condition: service_healthy}
  ports: ["127.0.0.1:8000:8000"]
  volumes: ["images:/data"]
  env_file: [{path: ocuscreen.env, required: false}]
  networks:
    default: {aliases: [ocuscreen]}

x-settings: &settings
  OCUSCREEN_API_KEY: ${OCUSCREEN_API_KEY:?run `make .env` first}
  OCUSCREEN_TIME_ZONE: ${OCUSCREEN_TIME_ZONE:?set it in .env to the cameras' zone, such as Europe/London}
  OCUSCREEN_DATABASE_URL: postgresql://ocuscreen@postgres/ocuscreen
  PGPASSWORD: ${POSTGRES_PASSWORD:?run `make .env` first}
  OCUSCREEN_DICOM_CALLERS: ORTHANC@${SUBNET:-172.28.112.0/24}
  # The port is published on loopback only. Set OCUSCREEN_TLS_CERT before you widen it.
  OCUSCREEN_ALLOW_CLEARTEXT: "true"
  OCUSCREEN_PACS_URL: dicom://ORTHANC@orthanc:4242

services:
  ocuscreen:
    <<: *service
    build: {context: ., target: cpu}
    environment: *settings

  # In place of the one above: docker compose --profile gpu up --detach --scale ocuscreen=0
  ocuscreen-gpu:
    <<: *service
    profiles: [gpu]
    shm_size: 1gb # the workers hand their images to the GPU through it
    build: {context: ., target: cuda}
    environment:
      <<: *settings
      OCUSCREEN_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ocuscreen
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run `make .env` first}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the first start runs a passing server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=ocuscreen]
      interval: 5s
      retries: 24

  orthanc:
    image: jodogne/orthanc:1.12.8
    restart: unless-stopped
    environment:
      ORTHANC_PASSWORD: ${ORTHANC_PASSWORD:?run `make .env` first}
    ports: ["127.0.0.1:4242:4242", "127.0.0.1:8042:8042"]
    volumes:
      - ./compose/orthanc:/etc/orthanc:ro
      - pacs:/var/lib/orthanc/db

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./helm/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - metrics:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    ports: ["127.0.0.1:9093:9093"]
    configs: [{source: alertmanager, target: /etc/alertmanager/alertmanager.yml}]
    volumes: ["alerts:/alertmanager"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run `make .env` first}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/ocuscreen.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./compose/grafana/datasources.yml:/etc/grafana/provisioning/datasources/ocuscreen.yml:ro
      - ./compose/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/ocuscreen.yml:ro
      - ./helm/monitoring/dashboard.json:/etc/grafana/dashboards/ocuscreen.json:ro
      - grafana:/var/lib/grafana

configs:
  # Here, and not in a file, because Alertmanager reads no variables.
  alertmanager:
    content: |
      global:
        smtp_smarthost: '${ALERT_SMTP:-localhost:25}'
        smtp_from: '${ALERT_FROM:-${ALERT_EMAIL?set it in .env to the address that gets the alerts}}'
        smtp_auth_username: '${ALERT_SMTP_USER:-}'
        smtp_auth_password: '${ALERT_SMTP_PASSWORD:-}'
        smtp_require_tls: ${ALERT_SMTP_TLS:-true}
      route: {receiver: site, group_by: [alertname]}
      receivers:
        - name: site
          email_configs: [${ALERT_EMAIL:+to: '${ALERT_EMAIL}'}]
          webhook_configs: [${ALERT_WEBHOOK_URL:+url: '${ALERT_WEBHOOK_URL}'}]

networks:
  default:
    # Fixed, because the DICOM node admits its callers by address.
    ipam:
      config: [{subnet: "${SUBNET:-172.28.112.0/24}"}]

volumes:
  alerts:
  database:
  grafana:
  images:
  metrics:
  pacs:
