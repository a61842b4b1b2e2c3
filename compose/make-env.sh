#!/bin/sh
# Prints Compose's .env: random passwords, the time zone, and where the alerts go.
# At a terminal it asks for whatever the environment does not give.
set -eu

# Prints NAME=value, and leaves the value in $answer.
ask() { # name, question, default
  answer=$(printenv "$1" || true)
  if [ -z "$answer" ] && [ -t 0 ]; then
    printf '%s [%s]: ' "$2" "$3" >&2
    read -r answer
  fi
  answer=${answer:-$3}
  echo "$1='$answer'"
}

for name in OCUSCREEN_API_KEY POSTGRES_PASSWORD ORTHANC_PASSWORD GRAFANA_PASSWORD; do
  echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done
machines_zone=$(readlink /etc/localtime | sed -n 's|.*zoneinfo/||p')
ask OCUSCREEN_TIME_ZONE "The cameras' time zone" "${machines_zone:-UTC}"
ask ALERT_EMAIL "The address that gets the alerts" ""
[ -z "$answer" ] || ask ALERT_SMTP "The mail server, as host:port" "smtp.${answer##*@}:587"
