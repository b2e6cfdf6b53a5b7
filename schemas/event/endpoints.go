package event

// EndpointsCopier is the actor that repeats EndpointSlices as Endpoints. Its events are no news, so summaries leave them out.
const EndpointsCopier = "wake:endpoints"
