package probe

import (
	"context"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

func tryGRPC(ctx context.Context, action *corev1.GRPCAction, t Target, timeout time.Duration) error {
	address, err := t.address("", intstr.FromInt32(action.Port))
	if err != nil {
		return fmt.Errorf("%w: %w", errUnknown, err)
	}
	// Dialled here, because gRPC would log every refusal and bury it in three layers of description.
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("failed to connect service %q: %w", address, steady(err))
	}
	defer func() { _ = socket.Close() }()
	dialled := func(context.Context, string) (net.Conn, error) { return socket, nil }
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithContextDialer(dialled),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithUserAgent(probeAgent))
	if err != nil {
		return fmt.Errorf("%w: %w", errUnknown, err)
	}
	defer func() { _ = conn.Close() }()

	request := &health.HealthCheckRequest{Service: ptr.Deref(action.Service, "")}
	answer, err := health.NewHealthClient(conn).Check(ctx, request, grpc.MaxCallRecvMsgSize(maxBody))
	switch code := status.Code(err); {
	case code == codes.DeadlineExceeded:
		return fmt.Errorf("timeout: health rpc did not complete within %s", timeout)
	case code == codes.Unimplemented:
		return fmt.Errorf("%s does not implement the grpc health protocol (grpc.health.v1.Health)", address)
	case err != nil:
		return fmt.Errorf("health rpc to %s failed: %w", address, steady(err))
	case answer.GetStatus() != health.HealthCheckResponse_SERVING:
		return fmt.Errorf("service unhealthy (responded with %q)", answer.GetStatus())
	}
	return nil
}
