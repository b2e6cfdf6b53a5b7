// Operator is a small operator on controller-runtime, with nothing in it that knows of Wake. The end-to-end tests run
// it in a pod. For each Greeting it keeps a ConfigMap, and it says farewell before one goes.
package main

import (
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
)

func main() {
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	scheme.Scheme.AddKnownTypes(groupVersion, &Greeting{}, &GreetingList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		LeaderElection: true, LeaderElectionID: "greeter", LeaderElectionReleaseOnCancel: true,
		// Longer than usual, so that the leader outlasts a restart of the server even on a slow machine.
		LeaseDuration: new(2 * time.Minute), RenewDeadline: new(time.Minute),
		HealthProbeBindAddress: ":8081",
	})
	if err != nil {
		return err
	}
	if err := ctrl.NewControllerManagedBy(manager).For(&Greeting{}).Owns(&corev1.ConfigMap{}).Complete(greeter{manager.GetClient()}); err != nil {
		return err
	}
	if err := ctrl.NewWebhookManagedBy(manager, &Greeting{}).WithDefaulter(manners{}).WithValidator(manners{}).Complete(); err != nil {
		return err
	}
	if err := manager.AddReadyzCheck("webhooks", manager.GetWebhookServer().StartedChecker()); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
