# For standard timing, and a job named assize that is scraped every 15 s.
groups:
  - name: assize
    interval: 15s
    rules:
      - alert: AssizeOverlayAgeing
        # Replicas tick every 60 s, so this is a whole tick missed. Handshakes stop at 290 s.
        expr: assize_overlay_age_seconds > 130
        labels: { severity: page }
        annotations:
          summary: "The overlay on {{ $labels.instance }} is {{ $value }} s old. Run assize doctor."
      - alert: AssizeServerDown
        expr: up{job="assize"} == 0 or absent(up{job="assize"})
        for: 30s
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: AssizeUnhealthy
        expr: assize_healthy == 0
        for: 30s
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} is unhealthy, and its /health says why."
      - alert: AssizeTwoHistories
        expr: assize_replica_forks > 0
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} holds proof that the court showed two histories."
