package event

// NodesRoot starts the NATS subjects of the agents' links. The broker confines each node to its own.
const NodesRoot = "wake.node.v1."

// NodeUp starts every subject on which a node publishes.
func NodeUp(node string) string { return NodesRoot + Token(node) + ".up" }

// NodeDown starts every subject to which a node subscribes.
func NodeDown(node string) string { return NodesRoot + Token(node) + ".down" }

// NodeInbox starts the subjects on which a node gets its replies.
func NodeInbox(node string) string { return NodeDown(node) + ".reply" }
