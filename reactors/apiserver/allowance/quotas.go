// Package allowance is the last of admission: the steps that spend something. A write is charged to its namespace's
// ResourceQuotas, and an eviction to its pod's PodDisruptionBudget.
//
// What is spent is written in the same commit as the write itself, on condition that nobody else has spent since it
// was counted. So neither can be overdrawn by writes that race, and a write that fails spends nothing.
package allowance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/admission"
	amounts "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/utils/keymutex"

	"wake/projections/view"
	"wake/reactors/apiserver/store"
	"wake/reactors/quota"
	"wake/schemas/check"
	"wake/schemas/core"
	"wake/schemas/event"
	"wake/schemas/kind"
)

// Quotas refuses a write that would take a namespace over one of its quotas, and charges any other.
func Quotas(st *store.Store) admission.ValidationInterface {
	const locks = 64
	return &quotas{admission.NewHandler(admission.Create, admission.Update), st, keymutex.NewHashed(locks)}
}

type quotas struct {
	*admission.Handler
	store *store.Store
	// turns lets a namespace's writers commit one by one. Without it all but one would lose, and start over.
	turns keymutex.KeyMutex
}

func (p *quotas) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	obj, ok := a.GetObject().(kind.Object)
	if !ok || a.GetNamespace() == "" || a.GetSubresource() != "" {
		return nil
	}
	old, _ := a.GetOldObject().(kind.Object)
	v, resource, now := p.store.View(), a.GetResource().GroupResource().String(), time.Now()
	for q := range view.List(v, core.ResourceQuotas, a.GetNamespace()) {
		if !quota.Charges(v, q.Object, resource) {
			continue
		}
		growth := quota.Growth(q.Object, resource, obj, old, now)
		if pod, ok := obj.(*corev1.Pod); ok && (old == nil || len(growth) > 0) {
			if gaps := quota.Undeclared(q.Object, pod); gaps != "" {
				return admission.NewForbidden(a, fmt.Errorf("failed quota: %s: must specify %s", q.Subject.Name, gaps))
			}
		}
		if len(growth) == 0 {
			continue
		}
		b := store.RiderOf(ctx, func() *bill { return &bill{quotas: p} })
		if err := b.account(ctx, v, q).charge(growth); err != nil {
			return admission.NewForbidden(a, err)
		}
	}
	return nil
}

// bill is all that one transaction takes of quotas.
type bill struct {
	*quotas
	accounts []*account
}

func (b *bill) account(ctx context.Context, v *view.View, q quota.Entry) *account {
	if i := slices.IndexFunc(b.accounts, func(a *account) bool { return a.Subject == q.Subject }); i >= 0 {
		return b.accounts[i]
	}
	a := &account{Entry: q, view: v, origin: store.SideEffect(ctx, event.QuotaCharged)}
	b.accounts = append(b.accounts, a)
	return a
}

// Board implements store.Rider. It charges the quotas as they are now, which others may have done in the meantime.
func (b *bill) Board(ctx context.Context) (func(), error) {
	namespace := b.accounts[0].Subject.Namespace
	b.turns.LockKey(namespace)
	alight := func() { _ = b.turns.UnlockKey(namespace) } // it never fails
	v := b.store.View()
	for _, tried := range b.accounts {
		q, ok := view.Get(v, core.ResourceQuotas, tried.Subject.Namespace, tried.Subject.Name)
		if !ok {
			continue
		}
		final := &account{Entry: q, view: v, origin: tried.origin}
		if q.Marks.Spec != tried.Marks.Spec || final.charge(tried.charged) != nil {
			return alight, store.ErrOvertaken
		}
		if err := final.write(ctx, b.store); err != nil {
			return alight, err
		}
	}
	return alight, nil
}

// account is a quota in one view, and what a transaction has added to it.
type account struct {
	quota.Entry
	view    *view.View
	origin  store.Origin
	charged corev1.ResourceList
	// recounted is nil for as long as the quota's own status will do.
	recounted *corev1.ResourceQuotaStatus
}

// status is the quota's, with the charges.
func (a *account) status() corev1.ResourceQuotaStatus {
	status := a.Object.Status
	if a.recounted != nil {
		status = *a.recounted
	}
	status.Used = amounts.Add(status.Used, a.charged)
	return status
}

// charge adds to the account if there is room. The status may still hold what was deleted a moment ago, so it is good
// enough to allow a write, but only a fresh count refuses one.
func (a *account) charge(growth corev1.ResourceList) error {
	if a.recounted == nil && (!quota.Counted(a.Entry, growth) || len(a.exceeded(growth)) > 0) {
		a.recounted = new(quota.Count(a.view, a.Object, time.Now()))
	}
	if names := a.exceeded(growth); len(names) > 0 {
		return fmt.Errorf("exceeded quota: %s, requested: %s, used: %s, limited: %s",
			a.Subject.Name, list(growth, names), list(a.status().Used, names), list(a.Object.Spec.Hard, names))
	}
	a.charged = amounts.Add(a.charged, growth)
	return nil
}

// exceeded looks only at what grows: a quota that was set below what is in use stops nothing else.
func (a *account) exceeded(growth corev1.ResourceList) []corev1.ResourceName {
	_, names := amounts.LessThanOrEqual(amounts.Mask(amounts.Add(a.status().Used, growth), amounts.ResourceNames(growth)), a.Object.Spec.Hard)
	return names
}

func (a *account) write(ctx context.Context, st *store.Store) error {
	status := a.status()
	a.origin.Reason = quota.Summary(status, a.Object.Status)
	return st.Amend(ctx, a.Facts, a.origin, func(obj kind.Object) { obj.(*corev1.ResourceQuota).Status = status })
}

// list reads like "pods=2,requests.cpu=20m".
func list(all corev1.ResourceList, names []corev1.ResourceName) string {
	var parts []string
	for _, name := range check.Keys(amounts.Mask(all, names)) {
		parts = append(parts, fmt.Sprintf("%s=%s", name, new(all[name])))
	}
	return strings.Join(parts, ",")
}
