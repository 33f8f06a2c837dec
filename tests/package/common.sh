# For the scripts in this folder, which get the build folder as $BUILD. They work in a new folder.
set -euo pipefail
source=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
dir=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$dir"' EXIT
cd "$dir"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# serve PROGRAM [FLAGS] starts a server on a free port, and sets $address.
serve() {
  "$1" serve --listen 127.0.0.1:0 --http off --data-dir data "${@:2}" >ready &
  for _ in $(seq 600); do
    if address=$(grep -so '127.0.0.1:.*' ready); then return; fi
    sleep 0.1
  done
  fail "the server did not start"
}
