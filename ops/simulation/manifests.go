package simulation

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"wake/reactors/loop"
	"wake/schemas/apps"
	"wake/schemas/batch"
	"wake/schemas/core"
	"wake/schemas/policy"
	"wake/schemas/scheduling"
)

// There are few names, so that users get in each other's way and new objects meet what old ones have left.
const (
	teamNamespace = "team"
	urgent        = "urgent"
	appLabel      = "app"
)

var appNames = []string{"web", "api", "db", "daemon"}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: oneOf(w, metav1.NamespaceDefault, metav1.NamespaceDefault, teamNamespace), Name: name}
}

func selector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{appLabel: app}}
}

func (w *world) replicas() *int32 { return new(oneOf[int32](w, 0, 1, 2, 2, 3, 3, 4, 5)) }

func (w *world) template(app, image string) corev1.PodTemplateSpec {
	spec := corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: image, Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse(oneOf(w, "100m", "300m", "700m")), corev1.ResourceMemory: resource.MustParse(oneOf(w, "100Mi", "100Mi", "1500Mi")),
			},
		}}},
		// It is shorter than the default, so that pods are evicted while a run's nodes are still lost.
		Tolerations: []corev1.Toleration{{
			Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(10)),
		}},
	}
	if w.oneIn(5) {
		spec.PriorityClassName = urgent
	}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector(app).MatchLabels}, Spec: spec}
}

func (w *world) deployment() loop.Change {
	name := oneOf(w, "web", "api")
	d := &appsv1.Deployment{ObjectMeta: w.meta(name), Spec: appsv1.DeploymentSpec{
		Replicas: w.replicas(), Selector: selector(name), Template: w.template(name, "v1"),
		MinReadySeconds: oneOf[int32](w, 0, 0, 3), ProgressDeadlineSeconds: new(int32(30)), RevisionHistoryLimit: new(oneOf[int32](w, 1, 10)),
	}}
	if w.oneIn(3) {
		d.Annotations = map[string]string{apps.RollbackOnFailure: "true"}
	}
	if w.oneIn(5) {
		d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	} else {
		limits := oneOf(w, [2]string{"1", "0"}, [2]string{"0", "1"}, [2]string{"2", "1"}, [2]string{"25%", "25%"}, [2]string{"50%", "50%"})
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.Parse(limits[0])), MaxUnavailable: new(intstr.Parse(limits[1]))}
	}
	return loop.Create(apps.Deployments, d)
}

func (w *world) statefulSet() loop.Change {
	return loop.Create(apps.StatefulSets, &appsv1.StatefulSet{ObjectMeta: w.meta("db"), Spec: appsv1.StatefulSetSpec{
		Replicas: w.replicas(), Selector: selector("db"), Template: w.template("db", "v1"), ServiceName: "db",
		MinReadySeconds: oneOf[int32](w, 0, 0, 3), PodManagementPolicy: oneOf(w, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement),
	}})
}

func (w *world) daemonSet() loop.Change {
	surge := oneOf[int32](w, 0, 1)
	return loop.Create(apps.DaemonSets, &appsv1.DaemonSet{ObjectMeta: w.meta("daemon"), Spec: appsv1.DaemonSetSpec{
		Selector: selector("daemon"), Template: w.template("daemon", "v1"), MinReadySeconds: oneOf[int32](w, 0, 0, 3),
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{
			MaxSurge: new(intstr.FromInt32(surge)), MaxUnavailable: new(intstr.FromInt32(1 - surge)),
		}},
	}})
}

func (w *world) job() loop.Change {
	return loop.Create(batch.Jobs, &batchv1.Job{ObjectMeta: w.meta(oneOf(w, "import", "export")), Spec: w.jobSpec()})
}

func (w *world) cronJob() loop.Change {
	return loop.Create(batch.CronJobs, &batchv1.CronJob{ObjectMeta: w.meta("report"), Spec: batchv1.CronJobSpec{
		Schedule: "* * * * *", TimeZone: new("UTC"), JobTemplate: batchv1.JobTemplateSpec{Spec: w.jobSpec()}, SuccessfulJobsHistoryLimit: new(int32(1)),
		ConcurrencyPolicy: oneOf(w, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent),
	}})
}

func (w *world) jobSpec() batchv1.JobSpec {
	spec := batchv1.JobSpec{
		Template: w.template("batch", oneOf(w, succeeds, mayFail)), BackoffLimit: new(int32(2)),
		Completions: new(oneOf[int32](w, 1, 3)), Parallelism: new(oneOf[int32](w, 1, 2)),
		CompletionMode: new(oneOf(w, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)), TTLSecondsAfterFinished: oneOf(w, nil, new(int32(20))),
		PodReplacementPolicy: new(oneOf(w, batchv1.TerminatingOrFailed, batchv1.Failed)), ActiveDeadlineSeconds: oneOf(w, nil, nil, new(int64(8))),
	}
	spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	return spec
}

// pod belongs to no workload, and needs a port of its node.
func (w *world) pod() loop.Change {
	pod := &corev1.Pod{ObjectMeta: w.meta("lone"), Spec: w.template("lone", "v1").Spec}
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 8080}}
	return loop.Create(core.Pods, pod)
}

func (w *world) service() loop.Change {
	name := oneOf(w, appNames...)
	service := &corev1.Service{ObjectMeta: w.meta(name), Spec: corev1.ServiceSpec{
		Selector: selector(name).MatchLabels, Ports: []corev1.ServicePort{{Port: 80}}, ClusterIP: oneOf(w, "", "", "10.96.0.20", corev1.ClusterIPNone),
	}}
	if service.Spec.ClusterIP != corev1.ClusterIPNone && w.oneIn(2) {
		service.Spec.Type, service.Spec.Ports[0].NodePort = oneOf(w, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer), oneOf[int32](w, 0, 30080)
	}
	return loop.Create(core.Services, service)
}

func (w *world) budget() loop.Change {
	return loop.Create(policy.PodDisruptionBudgets, &policyv1.PodDisruptionBudget{
		ObjectMeta: w.meta("all"), Spec: policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}, MinAvailable: new(intstr.FromInt32(2))},
	})
}

func (w *world) quota() loop.Change {
	return loop.Create(core.ResourceQuotas, &corev1.ResourceQuota{
		ObjectMeta: w.meta("pods"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("5")}},
	})
}

func namespace(name string) loop.Change {
	return loop.Create(core.Namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

func urgentClass() loop.Change {
	return loop.Create(scheduling.PriorityClasses, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: urgent}, Value: 1000})
}
