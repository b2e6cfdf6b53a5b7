# Flags of "wake up" or "wake join", as FLAG: VALUE. "wake up --help" lists them.
# A change takes effect at "systemctl restart wake", which leaves pods running.

# advertise-address: 192.0.2.1
# log-format: json
# registry-mirror:
# - docker.io=https://mirror.example.com

# To join a cluster, set WAKE_COMMAND in /etc/default/wake, and put here what "wake token create" printed.
# token: TOKEN
