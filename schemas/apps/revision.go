package apps

// RevisionAnnotation numbers a Deployment's rollouts, on it and on its ReplicaSets.
const RevisionAnnotation = "deployment.kubernetes.io/revision"
