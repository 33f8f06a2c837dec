# Scrapes a Freshet server on this machine: prometheus --config.file deploy/prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: freshet
    static_configs:
      - targets: ["127.0.0.1:8051"]
