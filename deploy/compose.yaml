# One server, with Prometheus and Grafana. Run deploy/make-secrets first.
name: freshet

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  freshet:
    <<: *confined
    image: freshet
    pull_policy: build
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment:
      FRESHET_TOKEN_FILE: /run/secrets/tokens
    secrets: [tokens]
    volumes: ["models:/data"]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8051:8051"]
    # The port opens once the models are loaded.
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/8051"]
      interval: 5s
      start_period: 10m
    stop_grace_period: 2m

  prometheus:
    <<: *confined
    # It shows the metrics to anyone, so it has no published port.
    image: prom/prometheus:v3.5.0
    secrets: [predict-token]
    volumes:
      - ./compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - series:/prometheus

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/freshet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    secrets: [grafana-password]
    tmpfs: [/tmp]
    volumes:
      - ./compose/grafana-datasources.yml:/etc/grafana/provisioning/datasources/freshet.yml:ro
      - ./compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/freshet.yml:ro
      - ./grafana-dashboard.json:/etc/grafana/dashboards/freshet.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

secrets:
  tokens: {file: secrets/tokens}
  predict-token: {file: secrets/predict-token}
  grafana-password: {file: secrets/grafana-password}

volumes:
  models:
  series:
  grafana:
