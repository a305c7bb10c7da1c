# For `promtool test rules`.
rule_files: [../../config/prometheus-rules.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="botcanary",instance="a"}', values: 1x60 0x10 }
      - { series: 'botcanary_bot_incident_open{instance="a",bot="ceo"}', values: 1x60 }
      - { series: 'botcanary_bot_incident_open{instance="a",bot="ops"}', values: 1x60 }
      - { series: 'botcanary_bot_state{instance="a",bot="ops",state="paused"}', values: 1x60 }
    alert_rule_test:
      - { eval_time: 30m, alertname: BotFailing, exp_alerts: [] }
      - eval_time: 50m
        alertname: BotFailing
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, bot: ceo }
            exp_annotations:
              summary: "ceo has been failing for 45 minutes: run `botcanary why ceo`."
      - { eval_time: 62m, alertname: CanaryDown, exp_alerts: [] }
      - eval_time: 69m
        alertname: CanaryDown
        exp_alerts:
          - exp_labels: { severity: critical, job: botcanary, instance: a }
            exp_annotations:
              summary: The canary is not running, so nobody watches the bots.
