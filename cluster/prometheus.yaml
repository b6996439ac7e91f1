# On the head: prometheus --config.file=cluster/prometheus.yaml --web.listen-address=127.0.0.1:9090
# The two paths are Ray's usual ones for the user `ray`. cluster/local.py prints its own.
global:
  scrape_interval: 5s

scrape_configs:
  - job_name: ray
    authorization:
      credentials_file: /home/ray/.ray/auth_token
    file_sd_configs:
      - files: [/tmp/ray/prom_metrics_service_discovery.json]
