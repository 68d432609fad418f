# For `promtool test rules`. Each case has series that must raise an alert beside some that must not.
rule_files: [alerts.yml]

tests:
  - name: down only when no instance answers
    interval: 1m
    input_series:
      - {series: 'up{job="waypost", instance="a"}', values: 0x30}
      - {series: 'up{job="waypost", instance="b"}', values: 1x10 0x19}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 10m, exp_samples: []}
    alert_rule_test:
      - alertname: WaypostDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Prometheus cannot read Waypost's metrics.
              runbook: docs/runbook.md#the-metrics-cannot-be-read

  - name: what is stuck is told once, however many instances report it
    interval: 1m
    input_series:
      - {series: 'waypost_stuck{cause="workers_silent"}', values: 0x4 9x20}
      - {series: 'waypost_stuck{cause="delivery_dead", instance="a"}', values: 2x20}
      - {series: 'waypost_stuck{cause="delivery_dead", instance="b"}', values: 2x20}
      - {series: 'waypost_stuck{cause="mail_failing"}', values: 0x15 1x4}
    alert_rule_test:
      - {alertname: WaypostWorkersSilent, eval_time: 6m}
      - alertname: WaypostWorkersSilent
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker is serving 9 of the queues.
              runbook: docs/runbook.md#workers-are-silent
      - alertname: WaypostStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, cause: delivery_dead}
            exp_annotations:
              summary: "2 stuck. See /admin/stuck/#delivery_dead"
              runbook: docs/runbook.md#something-is-stuck

  - name: a queue that is behind, unless it is the probes
    interval: 1m
    input_series:
      - {series: 'waypost_queue_lag_seconds{queue="steps"}', values: 90x10}
      - {series: 'waypost_queue_lag_seconds{queue="timers"}', values: 2x10}
      - {series: 'waypost_queue_lag_seconds{queue="probes"}', values: 900x10}
    alert_rule_test:
      - alertname: WaypostQueueBehind
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, queue: steps}
            exp_annotations:
              summary: The steps queue is 1m 30s behind.
              runbook: docs/runbook.md#a-queue-is-behind

  - name: a sealer that catches up on a year of history after an upgrade
    interval: 1m
    input_series:
      - {series: 'waypost_queue_lag_seconds{queue="sealing"}', values: 0x4 31536000-1000000x30 0x5}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing", alertname!="WaypostDown"}[1h])', eval_time: 40m, exp_samples: []}
    alert_rule_test:
      - {alertname: WaypostSealingBehind, eval_time: 30m}

  - name: a sealer that stalls, and later finds its log damaged, is told once each time
    interval: 1m
    input_series:
      - {series: 'waypost_queue_lag_seconds{queue="sealing"}', values: 0+60x40}
      - {series: 'waypost_stuck{cause="sealing_stalled"}', values: 0 0 1x18 0x19}
      - {series: 'waypost_stuck{cause="log_damaged"}', values: 0x20 1x19}
    alert_rule_test:
      - alertname: WaypostSealingBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Sealing is 20m 0s behind, and is not catching up.
              runbook: docs/runbook.md#sealing-is-falling-behind
      - {alertname: WaypostAuditLogDamaged, eval_time: 20m}
      - {alertname: WaypostStuck, eval_time: 20m}
      - alertname: WaypostAuditLogDamaged
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The audit log is damaged, so no more events are sealed.
              runbook: docs/runbook.md#the-audit-log-is-damaged
      - {alertname: WaypostSealingBehind, eval_time: 40m}
      - {alertname: WaypostStuck, eval_time: 40m}

  - name: deliveries that turn slow after half an hour
    interval: 1m
    input_series:
      - {series: 'waypost_delivery_lag_seconds_bucket{le="30.0"}', values: 0+10x30 305+5x40}
      - {series: 'waypost_delivery_lag_seconds_bucket{le="60.0"}', values: 0+10x71}
      - {series: 'waypost_delivery_lag_seconds_bucket{le="+Inf"}', values: 0+10x71}
    alert_rule_test:
      - {alertname: WaypostDeliveriesSlow, eval_time: 30m}
      - alertname: WaypostDeliveriesSlow
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over a tenth of decisions take more than 30 seconds to be delivered.
              runbook: docs/runbook.md#deliveries-are-slow

  - name: expiries that are both several and a large share
    interval: 1m
    input_series:
      - {series: 'waypost_approvals_ended_total{policy="legal", outcome="expired"}', values: 0+1x10}
      - {series: 'waypost_approvals_ended_total{policy="legal", outcome="approved"}', values: 0+100x10}
      - {series: 'waypost_rule_decisions_total{policy="legal", outcome="approved"}', values: 0+99x10}
      - {series: 'waypost_approvals_ended_total{policy="busy", outcome="expired"}', values: 0+1x10}
      - {series: 'waypost_approvals_ended_total{policy="busy", outcome="approved"}', values: 0+9x10}
      - {series: 'waypost_approvals_ended_total{policy="rare", outcome="expired"}', values: 0x9 1}
    alert_rule_test:
      - alertname: WaypostApprovalsExpiring
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, policy: legal}
            exp_annotations:
              summary: Over a fifth of approvals under the policy legal expire.
              runbook: docs/runbook.md#approvals-keep-expiring

  - name: a wait that passes a week
    interval: 1m
    input_series:
      - {series: waypost_oldest_waiting_seconds, values: 604500+60x10}
    alert_rule_test:
      - {alertname: WaypostLongWait, eval_time: 4m}
      - alertname: WaypostLongWait
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: A run that began over a week ago is still waiting.
              runbook: docs/runbook.md#a-run-has-waited-for-a-week

  - name: failures and ceilings, of which a rejection is neither
    interval: 1m
    input_series:
      - {series: 'waypost_run_duration_seconds_count{flow="order", outcome="failed"}', values: 0+1x30}
      - {series: 'waypost_run_duration_seconds_count{flow="order", outcome="completed"}', values: 0+4x30}
      - {series: 'waypost_run_duration_seconds_count{flow="reply", outcome="failed"}', values: 0+1x30}
      - {series: 'waypost_run_duration_seconds_count{flow="reply", outcome="rejected"}', values: 0+20x30}
      - {series: 'waypost_loop_ceilings_total{flow="reply", step="refine"}', values: 0+1x30}
      - {series: 'waypost_loop_ceilings_total{flow="order", step="check"}', values: 0x29 1}
    alert_rule_test:
      - alertname: WaypostRunsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, flow: order}
            exp_annotations:
              summary: Over a tenth of the runs of order fail or time out.
              runbook: docs/runbook.md#runs-keep-failing
      - alertname: WaypostLoopCeilings
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, flow: reply, step: refine}
            exp_annotations:
              summary: The loop refine of reply keeps reaching its ceiling.
              runbook: docs/runbook.md#a-loop-keeps-reaching-its-ceiling

  - name: an endpoint whose calls are mostly repeated
    interval: 1m
    input_series:
      - {series: 'waypost_endpoint_first_calls_total{endpoint="draft"}', values: 0+10x30}
      - {series: 'waypost_endpoint_retries_total{endpoint="draft"}', values: 0+3x30}
      - {series: 'waypost_endpoint_conflicts_total{endpoint="draft"}', values: 0+3x30}
      - {series: 'waypost_endpoint_first_calls_total{endpoint="research"}', values: 0+10x30}
      - {series: 'waypost_endpoint_retries_total{endpoint="research"}', values: 0+1x30}
      - {series: 'waypost_endpoint_conflicts_total{endpoint="research"}', values: 0x30}
    alert_rule_test:
      - alertname: WaypostEndpointRetrying
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, endpoint: draft}
            exp_annotations:
              summary: Workflows keep repeating their calls to the endpoint draft.
              runbook: docs/runbook.md#calls-to-an-endpoint-keep-being-repeated

  - name: steps that hang, and others that return late
    interval: 1m
    input_series:
      - {series: 'waypost_abandoned_threads{flow="reply"}', values: 12x30}
      - {series: 'waypost_abandoned_threads{flow="refund"}', values: 12x24 0x5}
    alert_rule_test:
      - alertname: WaypostThreadsAbandoned
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, flow: reply}
            exp_annotations:
              summary: 12 steps of reply have timed out and not returned.
              runbook: docs/runbook.md#steps-time-out-and-never-return

  - name: a rule that is paused, and one that was resumed
    interval: 1m
    input_series:
      - {series: 'waypost_rules_paused{policy="refunds"}', values: 1x10}
      - {series: 'waypost_rules_paused{policy="credits"}', values: 1x4 0x5}
    alert_rule_test:
      - alertname: WaypostRulePaused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: info, policy: refunds}
            exp_annotations:
              summary: Spot checks have paused a rule of the policy refunds.
              runbook: docs/runbook.md#a-rule-is-paused
