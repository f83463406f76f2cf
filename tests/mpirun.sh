#!/usr/bin/env bash
# mpirun.sh RANKS COMMAND...: a job on this machine alone, whoever runs it and however few its cores.
set -eu
ranks=$1
shift
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
exec mpirun -n "$ranks" --oversubscribe --bind-to none --mca plm isolated --mca pml ob1 \
  --mca btl self,vader --mca oob_tcp_if_include lo "$@"
