package nodelink

// ConnectPath, followed by a pod's address and port, is where a POST asks an agent for a TCP connection to them.
// After the answer 101, the request's connection is that one.
const ConnectPath = "/connect/"
