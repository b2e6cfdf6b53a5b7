// Package vm holds tests of the .deb on what most users have: Debian, with systemd and cgroup v2.
//
// They run under "make soak", in QEMU with software emulation and no network card. make-image builds the disk.
package vm
