#!/bin/sh
# The kit's one command. `run.sh --help` lists the options.
set -eu
from=$PWD
TMPDIR=$(mktemp -d)
TMPDIR=$(cd "$TMPDIR" && pwd)
trap 'rm -rf "$TMPDIR"' EXIT
trap 'exit 130' HUP INT TERM
export TMPDIR FUSEJIT_DEVICE=cuda FUSEJIT_CACHE_DIR="$TMPDIR/cache"

# The programs name their loader by a path that is relative to the kit's folder.
cd "$(dirname "$(readlink -f "$0")")"
bin/kit_run --from "$from" "$@"
