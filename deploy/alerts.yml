# Alert rules for Prometheus, which should scrape each instance directly as the job `wordgate`.
groups:
  - name: wordgate
    rules:
      - alert: WordgateDown
        expr: up{job="wordgate"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses Prometheus's key."

      - alert: WordgateModelNotServing
        expr: wordgate_model_ready == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.model }} model on {{ $labels.instance }} does not serve. /health/ready says why."

      - alert: WordgateFailing
        expr: >-
          sum by (instance) (rate(wordgate_failures_total[5m]))
          > 0.01 * sum by (instance) (rate(wordgate_requests_total{route!~"/health/.*|/metrics"}[5m]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 1% of the requests to {{ $labels.instance }} fail. See its log."

      - alert: WordgateOverloaded
        expr: rate(wordgate_refusals_total{code="overloaded"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing work. Add cores or instances."

      - alert: WordgateQueueFilling
        expr: wordgate_queued_tokens > 0.8 * wordgate_queue_limit_tokens
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.model }} queue on {{ $labels.instance }} is nearly full."

      - alert: WordgateSlowFirstToken
        expr: histogram_quantile(0.95, rate(wordgate_time_to_first_token_seconds_bucket[10m])) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One generation in twenty on {{ $labels.instance }} takes over 10 s to begin."

      - alert: WordgateWorkersRestarting
        expr: increase(wordgate_worker_starts_total[30m]) > 3 * max without (model) (wordgate_model_ready)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Workers on {{ $labels.instance }} keep restarting. See its log, and its memory."
