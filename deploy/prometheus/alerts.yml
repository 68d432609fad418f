# Every instance reports the whole installation, so instances are merged with `max`, never summed.
# Each `runbook` is also a heading at /admin/runbook/.
groups:
  - name: waypost
    rules:
      - alert: WaypostDown
        expr: absent(up{job="waypost"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot read Waypost's metrics.
          runbook: docs/runbook.md#the-metrics-cannot-be-read

      - alert: WaypostWorkersSilent
        expr: max(waypost_stuck{cause="workers_silent"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker is serving {{ $value }} of the queues.
          runbook: docs/runbook.md#workers-are-silent

      - alert: WaypostStuck
        expr: max by (cause) (waypost_stuck{cause!~"workers_silent|log_damaged|sealing_stalled"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} stuck. See /admin/stuck/#{{ $labels.cause }}"
          runbook: docs/runbook.md#something-is-stuck

      - alert: WaypostAuditLogDamaged
        expr: max(waypost_stuck{cause="log_damaged"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The audit log is damaged, so no more events are sealed.
          runbook: docs/runbook.md#the-audit-log-is-damaged

      # After an upgrade the lag is as long as the history, but it falls.
      - alert: WaypostSealingBehind
        expr: |
          max(waypost_queue_lag_seconds{queue="sealing"}) > 60
          and max(delta(waypost_queue_lag_seconds{queue="sealing"}[5m])) > 0
          unless max(waypost_stuck{cause="log_damaged"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Sealing is {{ $value | humanizeDuration }} behind, and is not catching up.
          runbook: docs/runbook.md#sealing-is-falling-behind

      # Probes keep to a rate, and so are behind whenever many approvals wait.
      - alert: WaypostQueueBehind
        expr: max by (queue) (waypost_queue_lag_seconds{queue!~"probes|sealing"}) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.queue }} queue is {{ $value | humanizeDuration }} behind.
          runbook: docs/runbook.md#a-queue-is-behind

      - alert: WaypostDeliveriesSlow
        expr: |
          histogram_quantile(0.9, max by (le) (rate(waypost_delivery_lag_seconds_bucket[15m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of decisions take more than 30 seconds to be delivered.
          runbook: docs/runbook.md#deliveries-are-slow

      - alert: WaypostApprovalsExpiring
        expr: |
          max by (policy) (increase(waypost_approvals_ended_total{outcome="expired"}[6h])) >= 3
          and
          max by (policy) (increase(waypost_approvals_ended_total{outcome="expired"}[6h]))
            > 0.2 * sum by (policy) (
              # Without what rules decided, which would hide that people do not answer.
              max by (policy, outcome) (increase(waypost_approvals_ended_total[6h]))
                - max by (policy, outcome) (increase(waypost_rule_decisions_total[6h]))
              or max by (policy, outcome) (increase(waypost_approvals_ended_total[6h]))
            )
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of approvals under the policy {{ $labels.policy }} expire.
          runbook: docs/runbook.md#approvals-keep-expiring

      - alert: WaypostLongWait
        expr: max(waypost_oldest_waiting_seconds) > 7 * 86400
        labels: {severity: info}
        annotations:
          summary: A run that began over a week ago is still waiting.
          runbook: docs/runbook.md#a-run-has-waited-for-a-week

      - alert: WaypostRunsFailing
        expr: |
          sum by (flow) (max by (flow, outcome) (increase(waypost_run_duration_seconds_count{outcome=~"failed|timed_out"}[30m]))) >= 3
          and
          sum by (flow) (max by (flow, outcome) (increase(waypost_run_duration_seconds_count{outcome=~"failed|timed_out"}[30m])))
            > 0.1 * sum by (flow) (max by (flow, outcome) (increase(waypost_run_duration_seconds_count[30m])))
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the runs of {{ $labels.flow }} fail or time out.
          runbook: docs/runbook.md#runs-keep-failing

      - alert: WaypostThreadsAbandoned
        expr: max by (flow) (waypost_abandoned_threads) >= 8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} steps of {{ $labels.flow }} have timed out and not returned."
          runbook: docs/runbook.md#steps-time-out-and-never-return

      - alert: WaypostLoopCeilings
        expr: max by (flow, step) (increase(waypost_loop_ceilings_total[1h])) >= 3
        labels: {severity: info}
        annotations:
          summary: The loop {{ $labels.step }} of {{ $labels.flow }} keeps reaching its ceiling.
          runbook: docs/runbook.md#a-loop-keeps-reaching-its-ceiling

      - alert: WaypostEndpointRetrying
        expr: |
          max by (endpoint) (rate(waypost_endpoint_retries_total[15m]) + rate(waypost_endpoint_conflicts_total[15m]))
            > 0.5 * max by (endpoint) (rate(waypost_endpoint_first_calls_total[15m]))
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Workflows keep repeating their calls to the endpoint {{ $labels.endpoint }}.
          runbook: docs/runbook.md#calls-to-an-endpoint-keep-being-repeated

      - alert: WaypostRulePaused
        expr: max by (policy) (waypost_rules_paused) > 0
        labels: {severity: info}
        annotations:
          summary: Spot checks have paused a rule of the policy {{ $labels.policy }}.
          runbook: docs/runbook.md#a-rule-is-paused
