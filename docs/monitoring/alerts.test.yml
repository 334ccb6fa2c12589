# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: a process that is gone
    interval: 30s
    input_series:
      - series: 'up{instance="gone", job="fecscope"}'
        values: 0x40
      - series: 'up{instance="well", job="fecscope"}'
        values: 1x40
    alert_rule_test:
      - alertname: FecscopeDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: gone, job: fecscope, severity: warning}
            exp_annotations:
              summary: "fecscope on gone does not answer"

  - name: silence, which junk does not hide
    interval: 30s
    input_series:
      - series: 'fecscope_shreds_total{instance="silent"}'
        values: 0+2x40
      - series: 'fecscope_shreds_total{instance="junk"}'
        values: 0+3000x40
      - series: 'fecscope_last_shred_age_seconds{instance="junk"}'
        values: 0+30x40
      - series: 'fecscope_shreds_total{instance="only-ever-junk"}'
        values: 0+3000x40
      - series: 'fecscope_incident_severity{instance="only-ever-junk", kind="silence", at="unknown"}'
        values: 3x40
      - series: 'fecscope_shreds_total{instance="well"}'
        values: 0+150000x40
      - series: 'fecscope_last_shred_age_seconds{instance="well"}'
        values: 2x40
      - series: 'fecscope_incident_severity{instance="well", kind="silence", at="unknown"}'
        values: 1x40
    alert_rule_test:
      - alertname: ShredsSilent
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: silent, severity: critical}
            exp_annotations:
              summary: "silent receives no shreds"
          - exp_labels: {instance: junk, severity: critical}
            exp_annotations:
              summary: "junk receives no shreds"
          - exp_labels: {instance: only-ever-junk, severity: critical}
            exp_annotations:
              summary: "only-ever-junk receives no shreds"

  - name: incidents that last, but not a leader's, a brief one or an info
    interval: 30s
    input_series:
      - series: 'fecscope_incident_severity{instance="a", kind="socket_drops", at="host"}'
        values: 3x40
      - series: 'fecscope_incident_severity{instance="a", kind="loss", at="path"}'
        values: 2x40
      - series: 'fecscope_incident_severity{instance="a", kind="slow", at="path"}'
        values: 0x38 2 2
      - series: 'fecscope_incident_severity{instance="a", kind="backfill", at="host"}'
        values: 1x40
      - series: 'fecscope_incident_severity{instance="a", kind="equivocation", at="leader"}'
        values: 3x40
      - series: 'fecscope_incidents_open{instance="a", kind="feed_down", at="feed"}'
        values: 1x40
      - series: 'fecscope_incidents_open{instance="a", kind="flood", at="sender"}'
        values: 0x40
    alert_rule_test:
      - alertname: HostIncidentCritical
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, kind: socket_drops, at: host, severity: critical}
            exp_annotations:
              summary: "a: socket_drops at host; its log says what to check"
      - alertname: HostIncident
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, kind: loss, at: path, severity: warning}
            exp_annotations:
              summary: "a: loss at path; its log says what to check"
      - alertname: FeedDownOrFlood
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, kind: feed_down, at: feed, severity: warning}
            exp_annotations:
              summary: "a: feed_down; its log names the feed"

  - name: incidents between scrapes
    interval: 30s
    input_series:
      - series: 'fecscope_incidents_total{instance="skipped", kind="own_skipped", at="host"}'
        values: 0x30 1x10
      - series: 'fecscope_incidents_total{instance="flapping", kind="silence", at="path"}'
        values: 0x8 1x8 2x8 3x8 4x8
      - series: 'fecscope_incidents_total{instance="well", kind="loss", at="path"}'
        values: 0x20 1x20
      - series: 'fecscope_incidents_total{instance="well", kind="skipped", at="leader"}'
        values: 0+1x40
    alert_rule_test:
      - alertname: OwnSlotsSkipped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: skipped, severity: critical}
            exp_annotations:
              summary: "the cluster skipped slots that skipped led"
      - alertname: HostIncidentsRecur
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: flapping, severity: warning}
            exp_annotations:
              summary: "flapping keeps having short incidents of its own"

  - name: loss, but neither forged loss nor our own
    interval: 30s
    input_series:
      - series: 'fecscope_sets_total{instance="well", status="recovered"}'
        values: 0+2000x40
      - series: 'fecscope_sets_total{instance="well", status="short"}'
        values: 0+4x40
      - series: 'fecscope_unproven_sets_total{instance="well"}'
        values: 0+0x40
      - series: 'fecscope_sets_total{instance="lossy", status="recovered"}'
        values: 0+2000x40
      - series: 'fecscope_sets_total{instance="lossy", status="short"}'
        values: 0+40x40
      - series: 'fecscope_unproven_sets_total{instance="lossy"}'
        values: 0+0x40
      - series: 'fecscope_sets_total{instance="broken", status="recovered"}'
        values: 0+2000x40
      - series: 'fecscope_sets_total{instance="broken", status="short"}'
        values: 0+200x40
      - series: 'fecscope_unproven_sets_total{instance="broken"}'
        values: 0+0x40
      - series: 'fecscope_sets_total{instance="forged", status="recovered"}'
        values: 0+100x40
      - series: 'fecscope_sets_total{instance="forged", status="short"}'
        values: 0+4x40
      - series: 'fecscope_sets_total{instance="forged", status="absent"}'
        values: 0+4000x40
      - series: 'fecscope_unproven_sets_total{instance="forged"}'
        values: 0+4000x40
      - series: 'fecscope_sets_total{instance="dropping", status="recovered"}'
        values: 0+2000x40
      - series: 'fecscope_sets_total{instance="dropping", status="short"}'
        values: 0+200x40
      - series: 'fecscope_unproven_sets_total{instance="dropping"}'
        values: 0+0x40
      - series: 'fecscope_capture_dropped_packets_total{instance="dropping"}'
        values: 0+900x40
      - series: 'fecscope_capture_dropped_packets_total{instance="broken"}'
        values: 0+0x40
    alert_rule_test:
      - alertname: SetsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: lossy, severity: warning}
            exp_annotations:
              summary: "lossy cannot recover over 1% of its sets"
          - exp_labels: {instance: broken, severity: warning}
            exp_annotations:
              summary: "broken cannot recover over 1% of its sets"
      - alertname: SetsFailingBadly
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: broken, severity: critical}
            exp_annotations:
              summary: "broken cannot recover over 5% of its sets"
      - alertname: FecscopeCaptureDropping
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: dropping, severity: warning}
            exp_annotations:
              summary: "fecscope on dropping drops packets, so it overstates loss"

  - name: slow sets
    interval: 30s
    input_series:
      - series: 'fecscope_time_to_recoverable_seconds_bucket{instance="slow", le="0.25"}'
        values: 0+1900x40
      - series: 'fecscope_time_to_recoverable_seconds_bucket{instance="slow", le="1.0"}'
        values: 0+2000x40
      - series: 'fecscope_time_to_recoverable_seconds_bucket{instance="slow", le="+Inf"}'
        values: 0+2000x40
      - series: 'fecscope_time_to_recoverable_seconds_count{instance="slow"}'
        values: 0+2000x40
      - series: 'fecscope_time_to_recoverable_seconds_bucket{instance="well", le="0.25"}'
        values: 0+1995x40
      - series: 'fecscope_time_to_recoverable_seconds_bucket{instance="well", le="1.0"}'
        values: 0+2000x40
      - series: 'fecscope_time_to_recoverable_seconds_bucket{instance="well", le="+Inf"}'
        values: 0+2000x40
      - series: 'fecscope_time_to_recoverable_seconds_count{instance="well"}'
        values: 0+2000x40
      - series: 'fecscope_time_to_recoverable_seconds_bucket{instance="forged", le="0.25"}'
        values: 0+0x40
      - series: 'fecscope_time_to_recoverable_seconds_bucket{instance="forged", le="1.0"}'
        values: 0+1x40
      - series: 'fecscope_time_to_recoverable_seconds_bucket{instance="forged", le="+Inf"}'
        values: 0+1x40
      - series: 'fecscope_time_to_recoverable_seconds_count{instance="forged"}'
        values: 0+1x40
    alert_rule_test:
      - alertname: SetsSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: slow, severity: warning}
            exp_annotations:
              summary: "the p99 wait on slow is over 250 ms"

  - name: repair
    interval: 30s
    input_series:
      - series: 'fecscope_repaired_symbols_total{instance="repairing"}'
        values: 0+12000x40
      - series: 'fecscope_symbols_total{instance="repairing"}'
        values: 0+120000x40
      - series: 'fecscope_repaired_symbols_total{instance="well"}'
        values: 0+600x40
      - series: 'fecscope_symbols_total{instance="well"}'
        values: 0+120000x40
      - series: 'fecscope_repaired_symbols_total{instance="forged"}'
        values: 0+1x40
      - series: 'fecscope_symbols_total{instance="forged"}'
        values: 0+1x40
    alert_rule_test:
      - alertname: RepairHigh
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: repairing, severity: warning}
            exp_annotations:
              summary: "over 5% of the symbols on repairing come only by repair"

  - name: only a proven conflict
    interval: 30s
    input_series:
      - series: 'fecscope_conflicts_total{instance="witness", kind="root", proof="proven"}'
        values: 0x35 2x5
      - series: 'fecscope_conflicts_total{instance="forged", kind="root", proof="suspected"}'
        values: 0+2x40
    alert_rule_test:
      - alertname: LeaderEquivocated
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: witness, severity: warning}
            exp_annotations:
              summary: "witness saw a leader sign conflicting shreds"

  - name: shreds that all go uncounted
    interval: 30s
    input_series:
      - series: 'fecscope_sets_total{instance="misled", status="recovered"}'
        values: 0+0x40
      - series: 'fecscope_sets_total{instance="misled", status="short"}'
        values: 0+0x40
      - series: 'fecscope_unproven_sets_total{instance="misled"}'
        values: 0+0x40
      - series: 'fecscope_sets_total{instance="well", status="recovered"}'
        values: 0+2000x40
      - series: 'fecscope_sets_total{instance="well", status="short"}'
        values: 0+0x40
      - series: 'fecscope_unproven_sets_total{instance="well"}'
        values: 0+0x40
      - series: 'fecscope_shreds_total{instance="misled"}'
        values: 0+150000x40
      - series: 'fecscope_shreds_total{instance="well"}'
        values: 0+150000x40
    alert_rule_test:
      - alertname: FecscopeCountsNothing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: misled, severity: warning}
            exp_annotations:
              summary: "shreds reach misled, but no set counts: check its leaders"

  - name: overload
    interval: 30s
    input_series:
      - series: 'fecscope_capture_lag_seconds{instance="behind"}'
        values: 2x40
      - series: 'fecscope_capture_lag_seconds{instance="well"}'
        values: 0.1x40
      - series: 'fecscope_shedding{instance="shedding"}'
        values: 1x40
      - series: 'fecscope_shedding{instance="well"}'
        values: 0x40
    alert_rule_test:
      - alertname: FecscopeLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: behind, severity: warning}
            exp_annotations:
              summary: "fecscope on behind cannot keep up"
          - exp_labels: {instance: shedding, severity: warning}
            exp_annotations:
              summary: "fecscope on shedding cannot keep up"

  - name: a full disk
    interval: 30s
    input_series:
      - series: 'fecscope_records_total{instance="full", outcome="dropped"}'
        values: 0+2000x40
      - series: 'fecscope_records_total{instance="well", outcome="written"}'
        values: 0+2000x40
    alert_rule_test:
      - alertname: FecscopeRecordsDropping
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: full, outcome: dropped, severity: warning}
            exp_annotations:
              summary: "fecscope on full cannot write its records"
