# Alerts for `fecscope serve`, scraped as the job "fecscope". alerts.test.yml tests each one.
groups:
  - name: fecscope
    rules:
      # Unproven sets are left out, since three forged packets can claim a thousand of them.
      - record: instance:fecscope_failed_sets:increase2m
        expr: |
          sum without (status) (increase(fecscope_sets_total{status=~"absent|unknown|short|failed"}[2m]))
          - increase(fecscope_unproven_sets_total[2m])
      - record: instance:fecscope_sets:increase2m
        expr: |
          sum without (status) (increase(fecscope_sets_total[2m]))
          - increase(fecscope_unproven_sets_total[2m])

      - alert: FecscopeDown
        expr: up{job="fecscope"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "fecscope on {{ $labels.instance }} does not answer"

      # Junk raises the count of shreds, but neither resets the age nor ends the incident.
      - alert: ShredsSilent
        expr: |
          increase(fecscope_shreds_total[1m]) < 50
          or fecscope_last_shred_age_seconds > 30
          or max without (kind, at) (fecscope_incident_severity{kind="silence"}) == 3
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} receives no shreds"

      # Silence and own slots have alerts of their own.
      - alert: HostIncidentCritical
        expr: fecscope_incident_severity{at=~"host|path", kind!~"silence|own_skipped"} == 3
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.kind }} at {{ $labels.at }}; its log says what to check"

      - alert: HostIncident
        expr: fecscope_incident_severity{at=~"host|path"} == 2
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.kind }} at {{ $labels.at }}; its log says what to check"

      # These two go by the counter, which misses nothing that came and went between scrapes.
      - alert: OwnSlotsSkipped
        expr: sum without (kind, at) (increase(fecscope_incidents_total{kind="own_skipped"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "the cluster skipped slots that {{ $labels.instance }} led"

      - alert: HostIncidentsRecur
        expr: |
          sum without (kind, at) (
            increase(fecscope_incidents_total{at=~"host|path", kind!~"backfill|own_skipped"}[30m])
          ) > 3.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps having short incidents of its own"

      - alert: FeedDownOrFlood
        expr: fecscope_incidents_open{kind=~"feed_down|flood"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.kind }}; its log names the {{ $labels.at }}"

      # The floor is above what a handful of forged packets can add. While our own capture drops,
      # loss says nothing of the network, and FecscopeCaptureDropping fires instead.
      - alert: SetsFailing
        expr: |
          instance:fecscope_failed_sets:increase2m / instance:fecscope_sets:increase2m > 0.01
          and instance:fecscope_failed_sets:increase2m > 32
          unless increase(fecscope_capture_dropped_packets_total[2m]) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot recover over 1% of its sets"

      - alert: SetsFailingBadly
        expr: |
          instance:fecscope_failed_sets:increase2m / instance:fecscope_sets:increase2m > 0.05
          and instance:fecscope_failed_sets:increase2m > 32
          unless increase(fecscope_capture_dropped_packets_total[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot recover over 5% of its sets"

      - alert: SetsSlow
        expr: |
          histogram_quantile(0.99, rate(fecscope_time_to_recoverable_seconds_bucket[5m])) > 0.25
          and increase(fecscope_time_to_recoverable_seconds_count[5m]) > 2000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "the p99 wait on {{ $labels.instance }} is over 250 ms"

      - alert: RepairHigh
        expr: |
          rate(fecscope_repaired_symbols_total[5m]) / rate(fecscope_symbols_total[5m]) > 0.05
          and increase(fecscope_repaired_symbols_total[5m]) > 32
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "over 5% of the symbols on {{ $labels.instance }} come only by repair"

      # Anyone can forge a suspected conflict. Only the leader can sign a proven one.
      - alert: LeaderEquivocated
        expr: sum without (kind, proof) (increase(fecscope_conflicts_total{proof="proven"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} saw a leader sign conflicting shreds"

      # A wrong schedule makes every set stray, which leaves the alerts above with nothing to count.
      - alert: FecscopeCountsNothing
        expr: instance:fecscope_sets:increase2m == 0 and increase(fecscope_shreds_total[2m]) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "shreds reach {{ $labels.instance }}, but no set counts: check its leaders"

      - alert: FecscopeCaptureDropping
        expr: increase(fecscope_capture_dropped_packets_total[2m]) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "fecscope on {{ $labels.instance }} drops packets, so it overstates loss"

      - alert: FecscopeLagging
        expr: fecscope_capture_lag_seconds > 1 or fecscope_shedding == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "fecscope on {{ $labels.instance }} cannot keep up"

      - alert: FecscopeRecordsDropping
        expr: increase(fecscope_records_total{outcome="dropped"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "fecscope on {{ $labels.instance }} cannot write its records"
