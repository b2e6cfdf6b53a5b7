package event

// Types of quotas, disruption budgets and priorities.
const (
	QuotaCharged  = "QuotaCharged"
	QuotaCounted  = "QuotaCounted"
	BudgetSpent   = "BudgetSpent"
	BudgetCounted = "BudgetCounted"
	PodNominated  = "PodNominated"
	PodPreempted  = "PodPreempted"
)
