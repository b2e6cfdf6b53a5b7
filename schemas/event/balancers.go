package event

// Types of LoadBalancer Services.
const (
	AddressAssigned  = "AddressAssigned"
	AddressMoved     = "AddressMoved"
	AddressPending   = "AddressPending"
	AddressWithdrawn = "AddressWithdrawn"
)
