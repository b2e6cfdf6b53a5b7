package event

// Types of a CustomResourceDefinition's life.
const (
	DefinitionEstablished = "DefinitionEstablished"
	NamesAccepted         = "NamesAccepted"
	NamesConflicted       = "NamesConflicted"
)
