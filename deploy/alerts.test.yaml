rule_files: [alerts.yaml]
evaluation_interval: 15s
tests:
  - name: a healthy network pages nobody
    interval: 15s
    input_series:
      - series: assize_overlay_age_seconds{instance="court"}
        values: 15+15x3 15+15x3 15+15x3 15+15x3 15+15x3 15+15x3
      - series: up{job="assize", instance="court"}
        values: 1+0x23
      - series: assize_healthy{instance="court"}
        values: 1+0x23
      - series: assize_replica_forks{instance="replica"}
        values: 0+0x23
    promql_expr_test:
      - expr: count_over_time(ALERTS[6m])
        eval_time: 5m45s
        exp_samples: []

  - name: an overlay that stops pages with over half of its life left
    interval: 15s
    input_series:
      - series: assize_overlay_age_seconds{instance="court"}
        values: 0+15x20
    alert_rule_test:
      - { alertname: AssizeOverlayAgeing, eval_time: 120s, exp_alerts: [] }
      - alertname: AssizeOverlayAgeing
        eval_time: 135s
        exp_alerts:
          - exp_labels: { severity: page, instance: court }
            exp_annotations: { summary: The overlay on court is 135 s old. Run assize doctor. }

  # Neither of these reports the overlay's age.
  - name: a server that is down or has lost its database pages in 30 s
    interval: 15s
    input_series:
      - series: up{job="assize", instance="court"}
        values: 1 0+0x5
      - series: assize_healthy{instance="replica"}
        values: 1 0+0x5
    alert_rule_test:
      - alertname: AssizeServerDown
        eval_time: 45s
        exp_alerts:
          - exp_labels: { severity: page, job: assize, instance: court }
            exp_annotations: { summary: court does not answer. }
      - alertname: AssizeUnhealthy
        eval_time: 45s
        exp_alerts:
          - exp_labels: { severity: page, instance: replica }
            exp_annotations: { summary: "replica is unhealthy, and its /health says why." }

  - name: a proof of two histories pages at once
    interval: 15s
    input_series:
      - series: assize_replica_forks{instance="replica"}
        values: 0 1
    alert_rule_test:
      - alertname: AssizeTwoHistories
        eval_time: 15s
        exp_alerts:
          - exp_labels: { severity: page, instance: replica }
            exp_annotations: { summary: replica holds proof that the court showed two histories. }
