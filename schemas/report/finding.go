package report

import (
	"time"

	"wake/schemas/event"
)

// Finding is one thing that is wrong: where, at what stage, why, and what to do about it.
type Finding struct {
	Severity Severity `json:"severity"`
	Stage    Stage    `json:"stage"`
	// Subject is where the cause lies. At StageHidden there is none.
	Subject   event.Subject `json:"subject,omitzero"`
	Container string        `json:"container,omitempty"`
	// Others counts the further objects of which the same is true.
	Others int    `json:"others,omitempty"`
	Cause  string `json:"cause"`
	Next   string `json:"next"`
	// Evidence is the event that shows it, and Since is the earliest that it can have begun.
	Evidence event.Seq `json:"evidence,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	// Source is a ConfigMap, Secret or claim that is to blame, and SourceEvent the change or deletion of it that is.
	Source      event.Subject `json:"source,omitzero"`
	SourceEvent *Link         `json:"sourceEvent,omitempty"`
	// Log is set if the container's last words may tell more.
	Log *LogTail `json:"log,omitempty"`
}

// LogTail is the end of what a container's run printed.
type LogTail struct {
	// Previous is as in `kubectl logs --previous`.
	Previous bool     `json:"previous,omitempty"`
	Lines    []string `json:"lines,omitempty"`
	// Unavailable says why the lines could not be had.
	Unavailable string `json:"unavailable,omitempty"`
}

// Severity is how much a finding matters.
type Severity string

// The severities, gravest first.
const (
	SeverityStuck   Severity = "stuck"   // it will not pass until someone acts
	SeverityWarning Severity = "warning" // things work, but not as they should
	SeverityWaiting Severity = "waiting" // it should pass by itself
	SeverityHint    Severity = "hint"    // something that could not be checked
)

// Stage is how far an object has come on its way to serving, or to being gone.
type Stage string

// The stages. Where kubectl shows a word for one, it is that word.
const (
	StageAdmission        Stage = "Admission"
	StageNoPods           Stage = "NoPods"
	StageRolloutPaused    Stage = "Paused"
	StageSuspended        Stage = "Suspended"
	StageSchedule         Stage = "Schedule"
	StageBackOff          Stage = "BackOff"
	StagePending          Stage = "Pending"
	StageBudget           Stage = "Budget"
	StageAutoscaling      Stage = "Autoscaling"
	StageUnbound          Stage = "Unbound"
	StageLost             Stage = "Lost"
	StageReleased         Stage = "Released"
	StageCreating         Stage = "ContainerCreating"
	StageInitializing     Stage = "Init"
	StageImagePull        Stage = "ImagePullBackOff"
	StageCrashLoop        Stage = "CrashLoopBackOff"
	StageOOMKilled        Stage = "OOMKilled"
	StageRestarted        Stage = "Restarted"
	StageFailed           Stage = "Failed"
	StageNotReady         Stage = "NotReady"
	StageOldConfiguration Stage = "OldConfiguration"
	StageSelector         Stage = "Selector"
	StageTargetPort       Stage = "TargetPort"
	StageAddress          Stage = "Address"
	StageTerminating      Stage = "Terminating"
	StageFinalizer        Stage = "Finalizer"
	StageNames            Stage = "Names"
	StageNode             Stage = "Node"
	StageHidden           Stage = "Hidden"
)
