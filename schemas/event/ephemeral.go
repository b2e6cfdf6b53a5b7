package event

// EphemeralContainerAdded is the type of the request by which `kubectl debug` joins a pod.
const EphemeralContainerAdded = "EphemeralContainerAdded"
