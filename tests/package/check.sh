#!/usr/bin/env bash
# check.sh BUILD: installs fusejit, moves the prefix, and builds a project against it with g++.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export FUSEJIT_CACHE_DIR=$work/cache

cmake --install "$1" --prefix "$work/installed" >/dev/null
mv "$work/installed" "$work/prefix"
cmake -S "$here" -B "$work/build" -G Ninja \
  -DCMAKE_CXX_COMPILER=g++ -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build "$work/build"

FUSEJIT_DEVICE=cpu "$work/build/user" >"$work/output"
grep -x 'late 2' "$work/output"
<"$work/output" grep -E '^-6 -28 -78 -168 add: shapes .* do not broadcast .*user\.cpp:[0-9]+'
"$work/prefix/bin/fusejit" dump poly | grep -F jit.kernel
"$work/prefix/bin/fusejit" export poly_tiny -o "$work/poly.fjx" --target cpu
"$work/build/run_exported" "$work/poly.fjx" | grep -F 'code on cpu'

refuse() {
  if grep -E "$2"; then
    echo "error: $1" >&2
    exit 1
  fi
}
library=$(find "$work/prefix" -name 'libfusejit.so')
nm -DC --defined-only "$library" | refuse "it exports LLVM" 'llvm::|mlir::|LLVM'
ldd "$library" | refuse "it needs LLVM or CUDA to start" 'LLVM|MLIR|cuda|nvrtc'
runtime=$(find "$work/prefix" -name 'libfusejit_runtime.so')
nm -D --defined-only "$runtime" | sed '/ fusejit_/d' | refuse "the runtime exports more than its API" .
ldd "$runtime" | sed -E '/ld-linux|vdso|lib(c|m|gcc_s|stdc\+\+)\.so/d' | refuse "the runtime needs more" .
strip -o "$work/stripped" "$runtime"
find "$work/stripped" -size +2000000c | refuse "the runtime has over 2 MB" .
find "$work/prefix/include" -type f -exec cat {} + | refuse "its headers need more" '#include [<"](llvm|mlir|cuda|fmt)'
find "$work/prefix" | refuse "the simulated GPU is installed" 'libcuda'
