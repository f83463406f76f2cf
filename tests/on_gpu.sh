#!/usr/bin/env bash
# on_gpu.sh BUILD COMMAND...: runs a command on a real GPU if there is one, else on the simulated one.
set -eu
build=$1
shift
if ! FUSEJIT_DEVICE=cuda "$build/bin/fusejit" doctor | grep -E '^ok +cuda:0'; then
  echo "There is no usable GPU, so this runs on the simulated one."
  export LD_LIBRARY_PATH=$build/sim${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi
FUSEJIT_DEVICE=cuda exec "$@"
