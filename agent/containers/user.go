package containers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/user"
	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// userFor works out who a container runs as. The container's securityContext wins over the pod's, and that over the image.
func userFor(pod *corev1.PodSecurityContext, c *corev1.SecurityContext, img *image) (specs.User, error) {
	name, group, _ := strings.Cut(img.config.User, ":")
	if uid := cmp.Or(c.RunAsUser, pod.RunAsUser); uid != nil {
		name, group = strconv.FormatInt(*uid, 10), ""
	}
	if gid := cmp.Or(c.RunAsGroup, pod.RunAsGroup); gid != nil {
		group = strconv.FormatInt(*gid, 10)
	}
	name = cmp.Or(name, "0")
	if ptr.Deref(cmp.Or(c.RunAsNonRoot, pod.RunAsNonRoot), false) {
		if err := checkNonRoot(name); err != nil {
			return specs.User{}, err
		}
	}
	account, err := img.findUser(name)
	if err == nil && group != "" {
		account.Gid, err = img.findGroup(group)
	}
	if err != nil {
		return specs.User{}, err
	}
	return specs.User{UID: uint32(account.Uid), GID: uint32(account.Gid), AdditionalGids: img.groupsOf(account, pod)}, nil
}

func checkNonRoot(name string) error {
	uid, numeric := parseID(name)
	if !numeric {
		return fmt.Errorf("container has runAsNonRoot and image has non-numeric user (%s): set runAsUser", name)
	}
	if uid == 0 {
		return errors.New("container has runAsNonRoot and image will run as root: set runAsUser to another user")
	}
	return nil
}

// parseID accepts no number that would wrap around to root.
func parseID(text string) (int, bool) {
	id, err := strconv.ParseUint(text, 10, 31)
	return int(id), err == nil
}

// findUser looks up a name or a number. A number needs no account, and then is in group 0.
func (img *image) findUser(name string) (user.User, error) {
	uid, numeric := parseID(name)
	for _, u := range img.users {
		if numeric && u.Uid == uid || !numeric && u.Name == name {
			return u, nil
		}
	}
	if !numeric {
		return user.User{}, fmt.Errorf("user %q is not in the image's /etc/passwd", name)
	}
	return user.User{Uid: uid}, nil
}

func (img *image) findGroup(name string) (int, error) {
	if gid, numeric := parseID(name); numeric {
		return gid, nil
	}
	for _, g := range img.groups {
		if g.Name == name {
			return g.Gid, nil
		}
	}
	return 0, fmt.Errorf("group %q is not in the image's /etc/group", name)
}

// groupsOf includes the primary group, which a setgid program could otherwise be used to shed.
func (img *image) groupsOf(account user.User, pod *corev1.PodSecurityContext) []uint32 {
	gids := append([]int64{int64(account.Gid)}, pod.SupplementalGroups...)
	if pod.FSGroup != nil {
		gids = append(gids, *pod.FSGroup)
	}
	if ptr.Deref(pod.SupplementalGroupsPolicy, "") != corev1.SupplementalGroupsPolicyStrict {
		for _, g := range img.groups {
			if account.Name != "" && slices.Contains(g.List, account.Name) {
				gids = append(gids, int64(g.Gid))
			}
		}
	}
	slices.Sort(gids)
	var groups []uint32
	for _, gid := range slices.Compact(gids) {
		groups = append(groups, uint32(gid))
	}
	return groups
}
