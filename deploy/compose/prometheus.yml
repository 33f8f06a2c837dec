global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [/etc/prometheus/alerts.yml]

scrape_configs:
  - job_name: freshet
    authorization: {credentials_file: /run/secrets/predict-token}
    static_configs:
      - targets: ["freshet:8051"]
