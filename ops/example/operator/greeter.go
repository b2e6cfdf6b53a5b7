package main

import (
	"context"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const finalizer = "example.com/farewell"

// greeter is the controller.
type greeter struct{ client.Client }

func (c greeter) Reconcile(ctx context.Context, r ctrl.Request) (ctrl.Result, error) {
	var g Greeting
	if err := c.Get(ctx, r.NamespacedName, &g); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if g.DeletionTimestamp != nil {
		return ctrl.Result{}, c.part(ctx, &g)
	}
	return ctrl.Result{}, c.greet(ctx, &g)
}

func (c greeter) greet(ctx context.Context, g *Greeting) error {
	if controllerutil.AddFinalizer(g, finalizer) {
		return c.Update(ctx, g)
	}
	text := g.Spec.Word + ", " + g.Spec.Whom
	card := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: g.Namespace, Name: g.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, c.Client, card, func() error {
		card.Data = map[string]string{"text": text}
		return ctrl.SetControllerReference(g, card, c.Scheme())
	})
	if err != nil {
		return err
	}
	g.Status.Said, g.Status.By = text, os.Getenv("HOSTNAME")
	return c.Status().Update(ctx, g)
}

// part leaves a ConfigMap that has no owner, and so outlasts the Greeting.
func (c greeter) part(ctx context.Context, g *Greeting) error {
	farewell := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: g.Namespace, Name: g.Name + "-farewell"},
		Data:       map[string]string{"text": "Goodbye, " + g.Spec.Whom},
	}
	if err := client.IgnoreAlreadyExists(c.Create(ctx, farewell)); err != nil || !controllerutil.RemoveFinalizer(g, finalizer) {
		return err
	}
	return c.Update(ctx, g)
}
