- name: hpa
  base: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
  cases:
    empty: {spec: null}
    name: {metadata: {name: Bad_Name}}
    status: {status: {desiredReplicas: 2}}
    min-zero: {spec: {minReplicas: 0}}
    min-zero-external: {spec: {minReplicas: 0, metrics: [{type: External, external: {metric: {name: a}, target: {type: Value, value: "1"}}}]}}
    min-negative: {spec: {minReplicas: -1}}
    min-above-max: {spec: {minReplicas: 4}}
    max-zero: {spec: {maxReplicas: 0}}
    max-negative: {spec: {maxReplicas: -1}}
    target-empty: {spec: {scaleTargetRef: {apiVersion: null, kind: null, name: null}}}
    target-paths: {spec: {scaleTargetRef: {kind: a/b, name: ".."}}}
    target-no-version: {spec: {scaleTargetRef: {apiVersion: null}}}
    target-no-group: {spec: {scaleTargetRef: {apiVersion: v1}}}
    target-bad-version: {spec: {scaleTargetRef: {apiVersion: a/b/c}}}
    target-controller: {spec: {scaleTargetRef: {apiVersion: v1, kind: ReplicationController}}}
    metrics-none: {spec: {metrics: []}}
    metric-empty: {spec: {metrics: [{}]}}
    metric-unknown: {spec: {metrics: [{type: Other}]}}
    metric-no-source: {spec: {metrics: [{type: Resource}, {type: ContainerResource}, {type: Pods}, {type: Object}, {type: External}]}}
    metric-wrong-source: {spec: {metrics: [{type: Pods, resource: {name: cpu, target: {type: Utilization, averageUtilization: 5}}}]}}
    metric-two-sources: {spec: {metrics: [{type: Resource, pods: {}, external: {}, resource: {}}]}}
    metric-empty-sources: {spec: {metrics: [{type: Resource, resource: {}}, {type: ContainerResource, containerResource: {}}, {type: Pods, pods: {}},
      {type: Object, object: {}}, {type: External, external: {}}]}}
    resource-value: {spec: {metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}]}}
    resource-other: {spec: {metrics: [{type: Resource, resource: {name: other, target: {type: Value, averageValue: "1"}}}]}}
    resource-both: {spec: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageValue: "1", averageUtilization: 5}}}]}}
    resource-bad-target: {spec: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Other, value: "0", averageValue: "-1", averageUtilization: 0}}}]}}
    container: {spec: {metrics: [{type: ContainerResource, containerResource: {name: cpu, container: app, target: {type: Utilization, averageUtilization: 50}}}]}}
    container-bad: {spec: {metrics: [{type: ContainerResource, containerResource: {name: other, container: A_, target: {type: Utilization, averageUtilization: 5, averageValue: "1"}}}]}}
    container-extended: {spec: {metrics: [{type: ContainerResource, containerResource: {name: example.com/gpu, container: a, target: {type: AverageValue, averageValue: "1"}}}]}}
    pods: {spec: {metrics: [{type: Pods, pods: {metric: {name: rate}, target: {type: AverageValue, averageValue: 1k}}}]}}
    pods-bad: {spec: {metrics: [{type: Pods, pods: {metric: {name: a/b, selector: {matchLabels: {"a b": c}}}, target: {type: Value, value: "1"}}}]}}
    object: {spec: {metrics: [{type: Object, object: {describedObject: {kind: Service, name: a}, metric: {name: rate}, target: {type: Value, value: "1"}}},
      {type: Object, object: {describedObject: {kind: Service, name: a}, metric: {name: rate}, target: {type: AverageValue, averageValue: "2", value: "1"}}}]}}
    object-bad-version: {spec: {metrics: [{type: Object, object: {describedObject: {apiVersion: a/b/c, kind: Service, name: a}, metric: {name: rate}, target: {type: Value, value: "1"}}}]}}
    external: {spec: {metrics: [{type: External, external: {metric: {name: a}, target: {type: Value, value: "1"}}},
      {type: External, external: {metric: {name: b}, target: {type: AverageValue, averageValue: "2"}}},
      {type: External, external: {metric: {name: c}, target: {type: Value, value: "3"}}}]}}
    external-both: {spec: {metrics: [{type: External, external: {metric: {name: a}, target: {type: Value, value: "1", averageValue: "1"}}}]}}
    behavior-empty: {spec: {behavior: {}}}
    behavior-window: {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: 0}, scaleUp: {stabilizationWindowSeconds: 3600, selectPolicy: Min}}}}
    behavior-policies: {spec: {behavior: {scaleDown: {selectPolicy: Disabled, policies: [{type: Pods, value: 1, periodSeconds: 1800}]}}}}
    behavior-no-policies: {spec: {behavior: {scaleDown: {policies: []}}}}
    behavior-bad: {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: -1, selectPolicy: Other, policies: [{}]},
      scaleUp: {stabilizationWindowSeconds: 3601, policies: [{type: Other, value: -1, periodSeconds: 1801}]}}}}
    change: [{}, {spec: {maxReplicas: 5, scaleTargetRef: {name: other}}}]
    change-bad: [{}, {spec: {minReplicas: 0, scaleTargetRef: {apiVersion: v1}}}]
    change-status: [{}, {status: {currentReplicas: 2, desiredReplicas: 3, currentMetrics: [{type: Resource, resource: {name: cpu, current: {averageUtilization: 7, averageValue: 7m}}}]}}]
    change-status-value: [{spec: {metrics: [{type: ContainerResource, containerResource: {name: memory, container: a, target: {type: AverageValue, averageValue: 1Gi}}}]}},
      {status: {currentMetrics: [{type: ContainerResource, containerResource: {name: memory, container: a, current: {averageValue: 1Mi}}}]}}]
    change-status-bad: [{}, {status: {currentReplicas: -1, desiredReplicas: -1}}]
