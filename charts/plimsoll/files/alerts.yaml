groups:
  - name: plimsoll
    rules:
      - alert: PlimsollHasNoLeader
        expr: absent(cluster_autoscaler_last_activity{activity="main"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No replica is leading, so the cluster does not scale.
      - alert: PlimsollHasNoNodeGroups
        expr: plimsoll_node_groups{state="in_service"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No node group was found, or all are set aside, so the cluster does not scale. The log lists what was seen.
      - alert: PlimsollWatchIsDown
        expr: time() - cluster_autoscaler_last_activity{activity="mainSuccessful"} > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A watch is down, so no node is removed. The log names it.
      - alert: PlimsollRemovalsStopped
        expr: cluster_autoscaler_cluster_safe_to_autoscale == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: So many managed nodes are unready that none is removed.
      - alert: PlimsollPodsStayPending
        expr: plimsoll_unschedulable_pods{kind="workload"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Pods have been pending for half an hour. Run plimsoll plan for the reasons.
      - alert: PlimsollScaleUpsFail
        expr: sum by (job, reason) (increase(cluster_autoscaler_failed_scale_ups_total[30m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Scale-ups keep failing ({{ $labels.reason }}).
      - alert: PlimsollIsForbidden
        expr: sum by (job) (increase(plimsoll_api_requests_total{code="403", method!="GET"}[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server refuses writes. The log names the verb and the resource.
      - alert: PlimsollProportionalRuleFails
        expr: plimsoll_proportional_failing_rules > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A proportional rule is invalid, or cannot read or write what it needs. The log names it.
      - alert: PlimsollPauseIsInvalid
        expr: plimsoll_pause_invalid == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The ConfigMap plimsoll-pause cannot be parsed, so no node is removed. The log says what is wrong.
      - alert: PlimsollScheduleIsInvalid
        expr: plimsoll_node_groups_held_by_schedule{cause="invalid"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A group's schedule cannot be parsed, so it does not shrink and may miss its minimum. The log names it.
      - alert: PlimsollStaysPaused
        # The range and the grouping keep a restart or a change of leader from beginning the day again.
        expr: max by (job, direction) (max_over_time(plimsoll_paused[15m])) == 1
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: There has been a pause of {{ $labels.direction }} for over a day. Run plimsoll plan for its reason.
