- name: job
  base:
    apiVersion: batch/v1
    kind: Job
    spec: &job
      template: {spec: {restartPolicy: Never, containers: [{name: work, image: "busybox:1.36"}]}}
  cases:
    no-spec: {spec: null}
    always: {spec: {template: {spec: {restartPolicy: null}}}}
    odd-restart: {spec: {template: {spec: {restartPolicy: Sometimes}}}}
    on-failure: {spec: {template: {spec: {restartPolicy: OnFailure, activeDeadlineSeconds: 5}}}}
    negative: {spec: {parallelism: -1, completions: -1, activeDeadlineSeconds: -1, backoffLimit: -1, ttlSecondsAfterFinished: -1}}
    zeros: {spec: {parallelism: 0, completions: 0, activeDeadlineSeconds: 0, backoffLimit: 0, ttlSecondsAfterFinished: 0}}
    queue: {spec: {parallelism: 3}}
    queue-of-one: {spec: {parallelism: 1}}
    completions: {spec: {completions: 3}}
    own-labels: {metadata: {labels: {a: b}}}
    template-labels: {spec: {template: {metadata: {labels: {a: b}}}}}
    same-labels: {metadata: {labels: {a: b}}, spec: {template: {metadata: {labels: {a: b}}}}}
    copied-labels: {spec: {template: {metadata: {labels: {job-name: other, batch.kubernetes.io/controller-uid: other}}}}}
    selector: {spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}}
    stray-selector: {spec: {selector: {matchLabels: {a: b}}}}
    bad-selector: {spec: {selector: {matchExpressions: [{key: a, operator: Equals}]}}}
    manual: {spec: {manualSelector: true, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}}
    manual-empty: {spec: {manualSelector: true, selector: {}}}
    manual-none: {spec: {manualSelector: true}}
    manual-mismatch: {spec: {manualSelector: true, selector: {matchLabels: {a: b}}}}
    a-name-that-is-too-long-to-be-the-value-of-any-label-on-a-pod-at-all: {}
    mode: {spec: {completionMode: Ordered, backoffLimitPerIndex: 1}}
    not-indexed: {spec: {backoffLimitPerIndex: 1, maxFailedIndexes: 1, successPolicy: {rules: []}}}
    managed: {spec: {managedBy: example.com/queue}}
    managed-bare: {spec: {managedBy: queue}}
    managed-empty: {spec: {managedBy: ""}}
    managed-long: {spec: {managedBy: example.com/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}}
    replacement: {spec: {podReplacementPolicy: Never}}
    status-on-create: {status: {active: 3}}
    policy-empty: {spec: {podFailurePolicy: {rules: []}}}
    policy: {spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}, {action: FailJob, onExitCodes: {containerName: work, operator: NotIn, values: [-1, 0, 3]}}]}}}
    policy-conflicts: {spec: {podFailurePolicy: {rules: []}, podReplacementPolicy: TerminatingOrFailed, template: {spec: {restartPolicy: OnFailure}}}}
    policy-rules: {spec: {podFailurePolicy: {rules: [{}, {action: Retry, onPodConditions: [{type: "a b", status: Maybe}, {}]}, {action: FailIndex, onPodConditions: [{type: A}], onExitCodes: {operator: In, values: [1]}}]}}}
    policy-codes: {spec: {podFailurePolicy: {rules: [{action: Count, onExitCodes: {}}, {action: Count, onExitCodes: {containerName: other, operator: In, values: [2, 0, 2]}}, {action: Count, onExitCodes: {operator: Is, values: [1, 1]}}]}}}
    policy-many: {spec: {podFailurePolicy: {rules: [&r {action: Count, onPodConditions: [&p {type: A}]}, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, *r, {action: Count, onPodConditions: [*p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p, *p]}]}}}
    change-mutable: [{}, {spec: {parallelism: 2, backoffLimit: 1, activeDeadlineSeconds: 9, ttlSecondsAfterFinished: 900, suspend: true, podReplacementPolicy: Failed}}]
    change-annotation: [{}, {metadata: {annotations: {a: b}}}]
    change-drop-labels: [{}, {metadata: {labels: null}}]
    change-fixed: [{}, {spec: {completions: 2, managedBy: example.com/a, podFailurePolicy: {rules: []}, podReplacementPolicy: Failed}}]
    change-mode: [{}, {spec: {completionMode: Indexed}}]
    change-manual: [{}, {spec: {manualSelector: true}}]
    change-no-selector: [{}, {spec: {selector: null, template: {metadata: null}}}]
    change-label-gone: [{}, {spec: {template: {metadata: {labels: {job-name: null}}}}}]
    change-template: [{}, {spec: {template: {spec: {nodeSelector: {a: b}}}}}]
    change-placement: [{spec: {suspend: true}}, {spec: {suspend: false, template: {metadata: {labels: {a: b}, annotations: {a: b}}, spec: {nodeSelector: {a: b}, tolerations: [{operator: Exists}], schedulingGates: [{name: a}], affinity: {nodeAffinity: {}}}}}}]
    change-suspended-host: [{spec: {suspend: true}}, {spec: {template: {spec: {hostname: a}}}}]
    change-suspended-resources: [{spec: {suspend: true}}, {spec: {template: {spec: {containers: [{name: work, image: "busybox:1.36", resources: {requests: {cpu: "1"}}}]}}}}]
    change-started-placement: [{spec: {suspend: true}}, {status: {startTime: &t1 "2020-01-01T00:00:00Z"}}, {spec: {template: {spec: {nodeSelector: {a: b}}}}}]
    status: [{}, {metadata: {annotations: {a: b}}, spec: {parallelism: 5}, status: {active: 2, ready: 1, failed: 1}}]
    status-negative: [{}, {status: {active: -1, succeeded: -1, failed: -1, ready: -1, terminating: -1}}]
    status-ready: [{}, {status: {active: 1, ready: 2}}]
    status-fewer: [{}, {status: {succeeded: 1, failed: 1}}, {status: {succeeded: 0, failed: 0}}]
    status-uncounted: [{}, {status: {uncountedTerminatedPods: {succeeded: [a, ""], failed: [a]}}}]
    status-indexes: [{}, {status: {completedIndexes: "0", failedIndexes: ""}}]
    status-complete: [{}, {status: &done {succeeded: 1, startTime: *t1, completionTime: &t2 "2020-01-01T00:03:05Z", conditions: [&met {type: SuccessCriteriaMet, status: "True"}, &complete {type: Complete, status: "True"}]}}]
    status-failed: [{}, {status: {startTime: *t1, conditions: [&target {type: FailureTarget, status: "True"}, &failed {type: Failed, status: "True"}]}}]
    status-failing: [{}, {status: {conditions: [*target]}}]
    status-succeeding: [{}, {status: {conditions: [*met]}}]
    status-suspended: [{}, {status: {conditions: [*target, &suspended {type: Suspended, status: "True"}]}}]
    status-abrupt: [{}, {status: {active: 1, terminating: 1, uncountedTerminatedPods: {failed: [a]}, conditions: [*complete]}}]
    status-abrupt-failure: [{}, {status: {startTime: *t1, conditions: [*failed]}}]
    status-both: [{}, {status: {conditions: [*met, *target]}}]
    status-early: [{}, {status: {completionTime: *t2}}]
    status-backwards: [{}, {status: {startTime: *t2, completionTime: *t1, conditions: [*met, *complete]}}]
    status-taken-back: [{}, {status: *done}, {status: {conditions: null, completionTime: null}}]
    status-later: [{}, {status: *done}, {status: {completionTime: "2020-01-02T00:00:00Z"}}]
    status-restart: [{}, {status: {startTime: *t1}}, {status: {startTime: *t2}}]
    status-unstart: [{spec: {suspend: true}}, {status: {startTime: *t1}}, {status: {startTime: null}}]
    status-resume: [{}, {status: {startTime: *t1, conditions: [*suspended]}}, {status: {startTime: *t2, conditions: [{type: Suspended, status: "False"}]}}]

- name: indexed
  base:
    apiVersion: batch/v1
    kind: Job
    spec: {<<: *job, completionMode: Indexed, completions: 5}
  cases:
    no-completions: {spec: {completions: null, parallelism: 2}}
    defaults: {spec: {completions: null}}
    with.dot: {}
    a-name-that-leaves-no-room-for-an-index-in-a-host-names: {}
    wide: {spec: {parallelism: 100001}}
    per-index: {spec: {backoffLimitPerIndex: 1, maxFailedIndexes: 5}}
    per-index-restarts: {spec: {backoffLimitPerIndex: 1, template: {spec: {restartPolicy: OnFailure}}}}
    per-index-negative: {spec: {backoffLimitPerIndex: -1, maxFailedIndexes: -1}}
    max-failed: {spec: {maxFailedIndexes: 6}}
    huge: {spec: {completions: 100001, parallelism: 10001, backoffLimitPerIndex: 1}}
    huge-failed: {spec: {completions: 100001, maxFailedIndexes: 10001, backoffLimitPerIndex: 1}}
    success: {spec: {successPolicy: {rules: [{succeededIndexes: "0,2-4", succeededCount: 4}, {succeededCount: 0}, {succeededIndexes: ""}]}}}
    success-empty: {spec: {successPolicy: {}}}
    success-counts: {spec: {successPolicy: {rules: [{}, {succeededCount: -1}, {succeededCount: 6}, {succeededIndexes: "1", succeededCount: 2}, {succeededIndexes: x, succeededCount: 1}]}}}
    success-indexes: {spec: {successPolicy: {rules: [{succeededIndexes: "5"}, {succeededIndexes: "2,1"}, {succeededIndexes: "1-1"}, {succeededIndexes: "1-2-3"}, {succeededIndexes: "1,"}, {succeededIndexes: "0-2,2"}, {succeededIndexes: "-1"}, {succeededIndexes: "0, 1"}]}}}
    change-elastic: [{}, {spec: {completions: 2, parallelism: 2}}]
    change-completions: [{}, {spec: {completions: 2}}]
    change-fixed: [{}, {spec: {backoffLimitPerIndex: 1, successPolicy: {rules: [{succeededCount: 1}]}}}]
    change-max-failed: [{spec: {backoffLimitPerIndex: 1}}, {spec: {maxFailedIndexes: 1}}]
    status: [{spec: {backoffLimitPerIndex: 1}}, {status: {completedIndexes: "0-2", failedIndexes: "4"}}]
    status-range: [{spec: {backoffLimitPerIndex: 1}}, {status: {completedIndexes: "5", failedIndexes: "x"}}]
    status-overlap: [{spec: {backoffLimitPerIndex: 1}}, {status: {completedIndexes: "0-2", failedIndexes: "2"}}]
    status-fewer: [{}, {status: {succeeded: 1}}, {status: {succeeded: 0}}]
    status-shrunk: [{spec: {parallelism: 5}}, {status: {succeeded: 1}}, {status: {succeeded: 0}}]

- name: cronjob
  base:
    apiVersion: batch/v1
    kind: CronJob
    spec: {schedule: "0 3 * * *", jobTemplate: {spec: *job}}
  cases:
    no-spec: {spec: null}
    a-name-that-leaves-no-room-for-the-minute-of-a-job: {}
    minute: {spec: {schedule: "61 * * * *"}}
    seconds: {spec: {schedule: "0 0 3 * * *"}}
    sunday: {spec: {schedule: "0 0 * * 7"}}
    names: {spec: {schedule: "*/5 1-3,7 ? JAN-jun mon"}}
    macro: {spec: {schedule: "@hourly"}}
    every: {spec: {schedule: "@every 90s"}}
    reboot: {spec: {schedule: "@reboot"}}
    never: {spec: {schedule: "0 0 30 2 *"}}
    inline-zone: {spec: {schedule: "CRON_TZ=UTC 0 3 * * *"}}
    zone: {spec: {timeZone: America/Argentina/Buenos_Aires}}
    zone-offset: {spec: {timeZone: Etc/GMT+5}}
    zone-empty: {spec: {timeZone: ""}}
    zone-local: {spec: {timeZone: Local}}
    zone-unknown: {spec: {timeZone: Mars/Olympus}}
    zone-path: {spec: {timeZone: ./UTC}}
    concurrency: {spec: {concurrencyPolicy: Queue}}
    negative: {spec: {startingDeadlineSeconds: -1, successfulJobsHistoryLimit: -1, failedJobsHistoryLimit: -1}}
    zeros: {spec: {startingDeadlineSeconds: 0, successfulJobsHistoryLimit: 0, failedJobsHistoryLimit: 0, suspend: true}}
    selector: {spec: {jobTemplate: {spec: {manualSelector: true, selector: {matchLabels: {a: b}}}}}}
    bad-job: {spec: {jobTemplate: {metadata: {labels: {a: "b c"}}, spec: {backoffLimit: -1, backoffLimitPerIndex: 1, template: {spec: {restartPolicy: Always}}}}}}
    indexed: {spec: {jobTemplate: {spec: {completionMode: Indexed}}}}
    policy: {spec: {jobTemplate: {spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}}}}
    change: [{}, {spec: {schedule: "@daily", jobTemplate: {spec: {completions: 2, template: {spec: {hostname: a}}}}}}]
    change-inline-zone: [{}, {spec: {schedule: "TZ=UTC 0 3 * * *"}}]
    change-annotation: [{}, {metadata: {annotations: {a: b}}}]
    status: [{}, {spec: {suspend: true}, status: {lastScheduleTime: *t1, active: [{name: a}]}}]
