#!/bin/sh
# varroa-gitops gate for an agent image that has curl and no Python.
#   sh gate.sh JOB [OWNER/LOCK] -- COMMAND...
api=${VARROA_URL:-http://varroa-controller.varroa-system.svc}/api/v1/claims
token=${VARROA_TOKEN_FILE:-/var/run/secrets/kubernetes.io/serviceaccount/token}
id=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
job=$1 lock= build=
[ "$2" = -- ] || { lock=$2; shift; }
shift 2
[ "$job" != "${JOB_NAME#*/}" ] || build=$BUILD_NUMBER

# Sets $status and $answer. The token goes through stdin, so that no process list shows it.
call() {
  answer=$(echo "Authorization: Bearer $(cat "$token")" | curl -s -m 30 -H @- -w '%{http_code}' "$@")
  status=${answer#"${answer%???}"}
}

trap 'kill $heartbeat 2>/dev/null; call -X DELETE "$api/$id"' EXIT
trap 'kill $command 2>/dev/null; wait $command; exit 143' INT TERM HUP
heartbeat= command= status=404
until [ "$status" = 200 ]; do
  case $status in
    201 | 202) call -X POST "$api/$id/heartbeat" ;;
    404) call "$api" -d "id=$id" -d "build=$build" --data-urlencode "job=$job" --data-urlencode "locks=$lock" ;;
    000 | 429 | 5??) echo "gate: $api is not answering; trying again" >&2; sleep 5; status=404 ;;
    *) echo "gate: ${answer%???}" >&2; exit 2 ;;
  esac
done

"$@" &
command=$!
# The command is stopped if its slot is lost, and the heartbeat if this script is killed.
(
  while sleep 15 && kill -0 $$ && call -X POST "$api/$id/heartbeat" && [ "$status" != 404 ]; do :; done
  kill $command
) >/dev/null 2>&1 &
heartbeat=$!
wait $command
