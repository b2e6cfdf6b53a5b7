package event

// Types of Jobs and CronJobs.
const (
	JobStarted       = "JobStarted"
	JobProgressed    = "JobProgressed"
	JobSuspended     = "JobSuspended"
	JobResumed       = "JobResumed"
	JobSucceeding    = "JobSucceeding"
	JobFailing       = "JobFailing"
	JobCompleted     = "JobCompleted"
	JobFailed        = "JobFailed"
	PodCounted       = "PodCounted"
	CronJobTicked    = "CronJobTicked"
	CronJobRan       = "CronJobRan"
	CronJobSuspended = "CronJobSuspended"
	CronJobResumed   = "CronJobResumed"
)
