# Each alert is silent at first, and then fires for the right series only.
# Run with: promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'freshet_problem{model="a"}', values: 0 1x10}
      - {series: 'freshet_problem{model="b"}', values: 0x10}
    alert_rule_test:
      - {alertname: FreshetModelCannotLearn, eval_time: 1m}
      - alertname: FreshetModelCannotLearn
        eval_time: 3m
        exp_alerts:
          - exp_labels: {model: a, severity: critical}
            exp_annotations:
              summary: "Model a cannot learn. `freshet model show` says why."

  - interval: 1m
    input_series:
      - {series: 'freshet_state{model="a", state="diverging"}', values: 1x10}
      - {series: 'freshet_state{model="b", state="diverging"}', values: 1 1 0x8}
      - {series: 'freshet_state{model="c", state="converged"}', values: 1x10}
    alert_rule_test:
      - {alertname: FreshetModelDiverging, eval_time: 4m}
      - alertname: FreshetModelDiverging
        eval_time: 6m
        exp_alerts:
          - exp_labels: {model: a, state: diverging, severity: critical}
            exp_annotations:
              summary: "Model a is worse than the base rate. Lower its learning rate, or roll it back."

  - interval: 1m
    input_series:
      - {series: 'freshet_state{model="a", state="stalled"}', values: 1x15}
      - {series: 'freshet_silences_paused{model="a"}', values: 1x15}
      - {series: 'freshet_state{model="b", state="stalled"}', values: 0x15}
      - {series: 'freshet_silences_paused{model="b"}', values: 1x15}
      - {series: 'freshet_silences_paused{model="c"}', values: 0x15}
    alert_rule_test:
      - {alertname: FreshetLabelsStopped, eval_time: 9m}
      - alertname: FreshetLabelsStopped
        eval_time: 11m
        exp_alerts:
          - exp_labels: {model: a, state: stalled, severity: warning}
            exp_annotations:
              summary: "Labels or positives have stopped reaching model a. Check what sends them."
          - exp_labels: {model: b, severity: warning}
            exp_annotations:
              summary: "Labels or positives have stopped reaching model b. Check what sends them."

  - interval: 1m
    input_series:
      - {series: 'freshet_state{model="a", state="drift"}', values: 1x40}
      - {series: 'freshet_state{model="b", state="drift"}', values: 1x10 0x30}
    alert_rule_test:
      - {alertname: FreshetModelDrifting, eval_time: 29m}
      - alertname: FreshetModelDrifting
        eval_time: 31m
        exp_alerts:
          - exp_labels: {model: a, state: drift, severity: warning}
            exp_annotations:
              summary: "Model a is slow to recover from a change. Check its features and labels."

  - interval: 1m
    input_series:
      - {series: 'freshet_state{model="a", state="no_signal"}', values: 1x70}
    alert_rule_test:
      - {alertname: FreshetModelHasNoSignal, eval_time: 59m}
      - alertname: FreshetModelHasNoSignal
        eval_time: 61m
        exp_alerts:
          - exp_labels: {model: a, state: no_signal, severity: warning}
            exp_annotations:
              summary: "Model a is no better than the base rate. Add features."

  - interval: 1m
    input_series:
      - {series: 'freshet_decisions_total{model="a", outcome="untracked"}', values: 0+5x20}
      - {series: 'freshet_decisions_total{model="b", outcome="untracked"}', values: 7x20}
      - {series: 'freshet_decisions_total{model="b", outcome="learned"}', values: 0+5x20}
    alert_rule_test:
      - {alertname: FreshetDecisionsUntracked, eval_time: 9m}
      - alertname: FreshetDecisionsUntracked
        eval_time: 15m
        exp_alerts:
          - exp_labels: {model: a, outcome: untracked, severity: warning}
            exp_annotations:
              summary: "Model a has no room to track decisions. Raise max_decision_bytes, or shorten the feedback window."

  - interval: 1m
    input_series:
      - {series: 'freshet_unlisted_problems{instance="x"}', values: 1x15}
      - {series: 'freshet_unlisted_models{instance="x", state="stalled"}', values: 2x15}
      - {series: 'freshet_unlisted_models{instance="x", state="converged"}', values: 900x15}
    alert_rule_test:
      - {alertname: FreshetUnlistedModelsInTrouble, eval_time: 9m}
      - alertname: FreshetUnlistedModelsInTrouble
        eval_time: 11m
        exp_alerts:
          - exp_labels: {instance: x, severity: warning}
            exp_annotations:
              summary: "Models past --max-metric-models that are diverging, stalled or unable to learn: 3."

  - interval: 1m
    input_series:
      - {series: 'up{job="freshet", instance="x"}', values: 1 0x10}
      - {series: 'up{job="other", instance="y"}', values: 0x10}
    alert_rule_test:
      - {alertname: FreshetDown, eval_time: 2m}
      - alertname: FreshetDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: freshet, instance: x, severity: critical}
            exp_annotations:
              summary: "Prometheus cannot scrape x."

  - interval: 1m
    input_series:
      - {series: 'freshet_call_errors_total{instance="x", code="RESOURCE_EXHAUSTED"}', values: 0+2x15}
      - {series: 'freshet_call_duration_seconds_count{instance="x"}', values: 0+100x15}
      - {series: 'freshet_call_errors_total{instance="y", code="INVALID_ARGUMENT"}', values: 0+50x15}
      - {series: 'freshet_call_duration_seconds_count{instance="y"}', values: 0+100x15}
    alert_rule_test:
      - {alertname: FreshetCallsFailing, eval_time: 4m}
      - alertname: FreshetCallsFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: x, severity: critical}
            exp_annotations:
              summary: "Over 1% of calls to x fail for overload or a fault of the server."

  - interval: 1m
    input_series:
      - {series: 'freshet_call_duration_seconds_bucket{instance="x", call="Predict", le="0.025"}', values: 0+95x20}
      - {series: 'freshet_call_duration_seconds_bucket{instance="x", call="Predict", le="0.05"}', values: 0+100x20}
      - {series: 'freshet_call_duration_seconds_bucket{instance="x", call="Predict", le="+Inf"}', values: 0+100x20}
      - {series: 'freshet_call_duration_seconds_bucket{instance="y", call="Predict", le="0.025"}', values: 0+100x20}
      - {series: 'freshet_call_duration_seconds_bucket{instance="y", call="Predict", le="0.05"}', values: 0+100x20}
      - {series: 'freshet_call_duration_seconds_bucket{instance="y", call="Predict", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - {alertname: FreshetPredictSlow, eval_time: 9m}
      - alertname: FreshetPredictSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: x, severity: warning}
            exp_annotations:
              summary: "Over 1% of predictions on x take more than 25 ms."

  - interval: 1m
    input_series:
      - {series: 'freshet_server_memory_bytes{instance="x"}', values: 90x20}
      - {series: 'freshet_server_memory_limit_bytes{instance="x"}', values: 100x20}
      - {series: 'freshet_server_memory_bytes{instance="y"}', values: 80x20}
      - {series: 'freshet_server_memory_limit_bytes{instance="y"}', values: 100x20}
    alert_rule_test:
      - {alertname: FreshetMemoryNearlyFull, eval_time: 14m}
      - alertname: FreshetMemoryNearlyFull
        eval_time: 16m
        exp_alerts:
          - exp_labels: {instance: x, severity: warning}
            exp_annotations:
              summary: "The models on x are near --max-memory, where features are evicted and new models refused."

  - name: a cluster's node falls behind, and a model loses its learner
    interval: 1m
    input_series:
      - {series: 'freshet_cluster_lag_seconds{instance="a"}', values: 0 9 0 9 9 9 9}
      - {series: 'freshet_cluster_unleased_models{instance="a"}', values: 0 1 0 0 1 1 1}
    alert_rule_test:
      - {alertname: FreshetReplicaBehind, eval_time: 2m}
      - {alertname: FreshetModelsUnleased, eval_time: 2m}
      - alertname: FreshetReplicaBehind
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The copies on a lag their learners by over 5 seconds.}
      - alertname: FreshetModelsUnleased
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "As a sees it, some models have no node that learns them."}
