// Package operator tests that an operator built on controller-runtime runs on Wake as it would on Kubernetes.
// The operator is wake/ops/example/operator.
package operator
