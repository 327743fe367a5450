# A Prometheus rule file. docs/monitoring.md says what to do about each alert.
groups:
  - name: kubetempo
    rules:
      - alert: KubetempoNoActiveWatcher
        expr: absent(kubetempo_failing_objects)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No kubetempo watcher is active, so changes are not copied.
          description: Check that a watcher runs, holds the Lease, reaches Temporal and is scraped.

      - alert: KubetempoSignalsRefused
        expr: sum(rate(kubetempo_signals_total{result="failed"}[5m])) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Temporal takes no signals from kubetempo.
          description: Changes are kept until it does. The watcher's log has the cause.

      - alert: KubetempoNoPasses
        expr: |
          sum by (feature) (rate(kubetempo_signals_total{result="sent"}[10m])) > 0
          unless sum by (feature) (rate(kubetempo_passes_total[10m])) > 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.feature }} workflows are signalled, but make no passes."
          description: Check that a worker runs, and look under Task Failures in the Temporal UI.

      - alert: KubetempoWatchStale
        expr: max(kubetempo_watch_staleness_seconds{cluster="home"}) > 120
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A watch has heard nothing from the API server for {{ $value | humanizeDuration }}.
          description: Changes go unnoticed. The log says which watch fails, and why.

      - alert: KubetempoSignalBacklog
        expr: max(kubetempo_signal_backlog) > 100
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} workflows are waiting to hear of a change."
          description: Temporal or the workers do not keep up.

      - alert: KubetempoChangesSlow
        expr: |
          histogram_quantile(0.9,
            sum by (feature, le) (rate(kubetempo_change_applied_seconds_bucket[10m]))
          ) > 30
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A tenth of {{ $labels.feature }} changes take over 30 s to be applied.
          description: If passes are quick, add workers. If not, an API server or a sink is slow.

      - alert: KubetempoObjectsFailing
        expr: max by (feature) (kubetempo_failing_objects{state="Failing"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} {{ $labels.feature }} objects keep failing."
          description: They are retried. `kubetempo status -A` shows the causes.

      - alert: KubetempoSinkErrors
        expr: sum by (reason) (rate(kollect_sink_errors_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Exports keep failing ({{ $labels.reason }}).
          description: The inventory's status.sinkExports names the sink and the cause.

      - alert: KubetempoObjectsBlocked
        expr: max by (feature) (kubetempo_failing_objects{state="Blocked"}) > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $value }} {{ $labels.feature }} objects wait for somebody to mend them."
          description: A source or a grant may be missing. `kubetempo status -A` shows the causes.
