package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"wake/agent/host"
)

func parseAddress(text string) (netip.Addr, error) {
	if text == "" {
		return host.DefaultAddress()
	}
	address, err := netip.ParseAddr(text)
	if err != nil || !address.Is4() || address.IsUnspecified() || address.IsMulticast() {
		return netip.Addr{}, fmt.Errorf("%q is not one machine's IPv4 address", text)
	}
	return address, nil
}

// The offsets put the default ports clear of those of servers whose API ports are neighbours.
const natsPortOffset, peerPortOffset = 100, 200

func parseNATSPort(text string, api uint16) (uint16, error) {
	if text == "off" {
		return 0, nil
	}
	text = cmp.Or(text, strconv.Itoa(int(api)+natsPortOffset))
	port, err := strconv.ParseUint(text, 10, 16)
	switch {
	case err != nil || port == 0:
		return 0, fmt.Errorf("%q is neither a port from 1 to 65535 nor off", text)
	case uint16(port) == api:
		return 0, fmt.Errorf("%d is the API's port", port)
	}
	return uint16(port), nil
}

func parsePeerPort(text string, api, nats uint16) (uint16, error) {
	text = cmp.Or(text, strconv.Itoa(int(api)+peerPortOffset))
	port, err := strconv.ParseUint(text, 10, 16)
	switch {
	case err != nil || port == 0:
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	case uint16(port) == api || uint16(port) == nats:
		return 0, fmt.Errorf("%d is this server's --port or --nats-port", port)
	}
	return uint16(port), nil
}

func parseSANs(texts []string) (names []string, addresses []netip.Addr, err error) {
	for _, text := range texts {
		name := strings.ToLower(text)
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		} else if len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) == 0 {
			names = append(names, name)
		} else {
			return nil, nil, fmt.Errorf("%q is neither a host's name nor an IP address; give it without a scheme or a port", text)
		}
	}
	return names, addresses, nil
}
