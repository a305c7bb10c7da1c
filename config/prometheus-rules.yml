# Example alert rules for botcanary's /metrics. They expect the scrape job to be named "botcanary".
#
# The canary pages about bots by itself. These rules watch the canary, and what goes on too long.
groups:
  - name: botcanary
    rules:
      - alert: CanaryDown
        expr: up{job="botcanary"} == 0 or absent(up{job="botcanary"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The canary is not running, so nobody watches the bots.

      - alert: CanaryCannotProbe
        expr: botcanary_healthy == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The canary runs, but cannot probe. Its /health says why.

      - alert: BotFailing
        expr: botcanary_bot_incident_open == 1 unless on (instance, bot) botcanary_bot_state{state="paused"}
        for: 45m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.bot }} has been failing for 45 minutes: run `botcanary why {{ $labels.bot }}`."

      - alert: BotRestartedOften
        expr: sum by (service) (increase(botcanary_restarts_total{trigger=~"failure|trial",result!="failed"}[1d])) > 3.5
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service }} has needed four or more restarts in a day."

      - alert: BotSlow
        expr: histogram_quantile(0.5, sum by (bot, le) (rate(botcanary_probe_latency_seconds_bucket[6h]))) > 45
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.bot }} usually takes over 45 seconds to answer."
