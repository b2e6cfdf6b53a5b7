package nodelink

// ConnectPath is where a POST asks an agent for a TCP connection to the pod whose address and port follow it.
// After the answer 101, the request's connection is that one.
const ConnectPath = "/connect/"
