# shellcheck shell=bash
# What the Makefile's scripts share. They run from the root of the checkout.

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# as_root COMMAND...: runs it as root, through sudo if need be, and with this PATH.
as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo env "PATH=$PATH" "$@"
  else
    die "this needs root, and sudo is not installed: $*"
  fi
}
