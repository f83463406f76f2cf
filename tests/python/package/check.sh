#!/usr/bin/env bash
# check.sh BUILD PYTHON: makes a wheel, and uses it in a new environment outside the checkout. The
# wheel reuses BUILD; with FUSEJIT_TEST_ALL, pip builds it from nothing, from the latest commit.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../../.." && pwd)
build=$1 python=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH LD_LIBRARY_PATH
export FUSEJIT_CACHE_DIR=$work/cache FUSEJIT_DEVICE=cpu

if [[ -n ${FUSEJIT_TEST_ALL:-} ]]; then
  "$python" -m pip wheel -q --no-deps "git+file://$root"
else
  "$python" -m pip wheel -q --no-deps --no-build-isolation "$root" \
    --config-settings cmake.source-dir=tests/python/package \
    --config-settings "cmake.define.BUILD=$build"
fi
"$python" -m venv --without-pip env
"$python" -m pip --python env/bin/python install -q fusejit-*.whl

# With no PATH, no compiler can be found.
cp "$root/examples/regression.py" .
PATH='' env/bin/python regression.py | grep -E '^loss +0\.00'
PATH='' env/bin/python -c 'import fusejit.onnx; print(fusejit.__file__)' | grep -F "$work/env"

# PyTorch is optional, and finds the back end by its name.
env/bin/python - <<'PYTHON'
from importlib import metadata, util

(point,) = metadata.entry_points(group="torch_dynamo_backends")
assert (point.name, point.value) == ("fusejit", "fusejit.torch:backend")
assert util.find_spec(point.module) and not util.find_spec("torch")
assert metadata.metadata("fusejit").get_all("Provides-Extra") == ["torch"]
PYTHON

package=$(echo env/lib/python*/site-packages/fusejit)
test -f "$package/py.typed" -a -f "$package/_core.pyi"
if ldd "$package"/_core*.so | grep -F '=>' | grep -vF "$package/lib/" |
  grep -vE '^\s*lib(c|m|z|gcc_s|stdc\+\+)\.so'; then
  echo "error: the wheel needs a library that a plain system lacks" >&2
  exit 1
fi

# Without the toolchain, the build says what to install.
if PATH='' "$(command -v cmake)" -P "$root/cmake/Pip.cmake" 2>advice; then exit 1; fi
grep -F 'apt-get install' advice
