package event

// Types of the reverse proxy's work.
const (
	// On an Ingress.
	IngressAddressed = "IngressAddressed"
	IngressUnserved  = "IngressUnserved"
	// Of the Gateway API.
	GatewayClassReviewed = "GatewayClassReviewed"
	GatewayProgrammed    = "GatewayProgrammed"
	GatewayNotProgrammed = "GatewayNotProgrammed"
	RouteAccepted        = "RouteAccepted"
	RouteNotAccepted     = "RouteNotAccepted"
	// On a Node, and the second also as a note on what it keeps from being served there.
	ProxyPortsOpened     = "ProxyPortsOpened"
	ProxyPortUnavailable = "ProxyPortUnavailable"
	// Notes on an Ingress.
	BackendUnusable     = "BackendUnusable"
	CertificateUnusable = "CertificateUnusable"
	AnnotationsIgnored  = "AnnotationsIgnored"
)
