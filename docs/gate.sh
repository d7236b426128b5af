#!/bin/sh
# varroa-gitops gate for an agent image that has curl and no Python.
#   sh gate.sh JOB [OWNER/LOCK...] -- COMMAND...
url=${VARROA_URL:-http://varroa-controller.varroa-system.svc}
api=${url%/}/api/v1/claims
token=${VARROA_TOKEN_FILE:-/var/run/secrets/kubernetes.io/serviceaccount/token}
id=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')

encoded() { printf %s "$1" | od -An -v -tx1 | tr -d '\n' | sed 's/  */%/g; s/%$//'; }
form="id=$id&job=$(encoded "$1")&build=$BUILD_NUMBER&buildJob=$(encoded "${JOB_NAME#*/}")"
while [ $# -gt 1 ] && shift && [ "$1" != -- ]; do form="$form&locks=$(encoded "$1")"; done
[ $# -gt 1 ] && shift || { echo "usage: gate.sh JOB [OWNER/LOCK...] -- COMMAND..." >&2; exit 2; }

# Sets $status and $answer. The token goes through stdin, so that no process list shows it.
call() {
  answer=$(echo "Authorization: Bearer $(cat "$token")" | curl -s -m 30 -H @- -w '%{http_code}' "$@")
  status=${answer#"${answer%???}"}
}

heartbeat= command=
trap 'kill $heartbeat 2>/dev/null; call -X DELETE "$api/$id"' EXIT
trap 'kill $command 2>/dev/null; wait $command; exit 143' INT TERM HUP
call "$api" -d "$form"
until [ "$status" = 200 ]; do
  case $status in
    201 | 202) call -X POST "$api/$id/heartbeat"; [ "$status" != 404 ] || call "$api" -d "$form" ;;
    000 | 429 | 5??) echo "gate: $api is not answering; trying again" >&2; sleep 5; call "$api" -d "$form" ;;
    *) echo "gate: $status ${answer%???}" >&2; exit 2 ;;
  esac
done

exec 3<&0
"$@" <&3 &
command=$!
# The command is stopped when its heartbeat is refused, or this script is killed.
(
  while sleep 15 && kill -0 $$ && call -X POST "$api/$id/heartbeat"; do
    case $status in 401 | 403 | 404) break ;; esac
  done
  kill $command
) >/dev/null 2>&1 &
heartbeat=$!
wait $command
