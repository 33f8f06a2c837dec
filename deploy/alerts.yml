# Prometheus alert rules for Freshet. They expect the scrape job to be named "freshet".
groups:
  - name: freshet-models
    rules:
      - alert: FreshetModelCannotLearn
        expr: freshet_problem == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Model {{ $labels.model }} cannot learn. `freshet model show` says why.

      - alert: FreshetModelDiverging
        expr: freshet_state{state="diverging"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Model {{ $labels.model }} is worse than the base rate. Lower its learning rate, or roll it back.

      - alert: FreshetLabelsStopped
        expr: freshet_state{state="stalled"} == 1 or ignoring (state) freshet_silences_paused == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Labels or positives have stopped reaching model {{ $labels.model }}. Check what sends them.

      - alert: FreshetModelDrifting
        expr: freshet_state{state="drift"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Model {{ $labels.model }} is slow to recover from a change. Check its features and labels.

      - alert: FreshetModelHasNoSignal
        expr: freshet_state{state="no_signal"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Model {{ $labels.model }} is no better than the base rate. Add features.

      - alert: FreshetDecisionsUntracked
        expr: rate(freshet_decisions_total{outcome="untracked"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Model {{ $labels.model }} has no room to track decisions. Raise max_decision_bytes, or shorten the feedback window.

      - alert: FreshetUnlistedModelsInTrouble
        expr: >
          freshet_unlisted_problems
          + sum without (state) (freshet_unlisted_models{state=~"diverging|stalled"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Models past --max-metric-models that are diverging, stalled or unable to learn: {{ $value }}."

  - name: freshet-server
    rules:
      - alert: FreshetDown
        expr: up{job="freshet"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}.

      - alert: FreshetCallsFailing
        expr: >
          sum by (job, instance) (rate(freshet_call_errors_total{code=~"RESOURCE_EXHAUSTED|UNAVAILABLE|DATA_LOSS|INTERNAL|UNKNOWN"}[5m]))
          / sum by (job, instance) (rate(freshet_call_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of calls to {{ $labels.instance }} fail for overload or a fault of the server.

      - alert: FreshetPredictSlow
        expr: >
          histogram_quantile(0.99, sum by (job, instance, le) (rate(freshet_call_duration_seconds_bucket{call="Predict"}[5m]))) > 0.025
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of predictions on {{ $labels.instance }} take more than 25 ms.

      - alert: FreshetMemoryNearlyFull
        expr: freshet_server_memory_bytes / freshet_server_memory_limit_bytes > 0.85
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The models on {{ $labels.instance }} are near --max-memory, where features are evicted and new models refused.

      - alert: FreshetReplicaBehind
        expr: freshet_cluster_lag_seconds > 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The copies on {{ $labels.instance }} lag their learners by over 5 seconds.

      - alert: FreshetModelsUnleased
        expr: freshet_cluster_unleased_models > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: As {{ $labels.instance }} sees it, some models have no node that learns them.
