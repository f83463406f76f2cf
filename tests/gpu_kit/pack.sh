#!/usr/bin/env bash
# pack.sh ARCHIVE PROGRAM...: packs the programs with every library that they load, but NVIDIA's.
# A program named _core*.so stands for the Python package around it.
set -euo pipefail
archive=$1
shift
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$here/../..
max_bytes=40000000
# Compiled into the programs, so no library points to them.
packages=(llvm-22-dev libmlir-22-dev libgtest-dev libgmock-dev libcli11-dev nlohmann-json3-dev
  libcereal-dev libxxhash-dev)

fail() {
  echo "cannot pack the GPU kit: $*" >&2
  exit 1
}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
kit=$stage/fusejit-gpu-kit
mkdir -p "$kit"/{bin,tests,lib,peers,licenses}

for program in "$@"; do
  case $program in
    *_test) cp "$program" "$kit/tests" ;;
    */_core*.so)
      mkdir "$kit/python"
      tar -C "${program%/*}/.." -h --exclude __pycache__ -c fusejit fusejit.dist-info |
        tar -C "$kit/python" -x
      ;;
    *) cp "$program" "$kit/bin" ;;
  esac
done

libraries=$(ldd "$@" | awk '$2 == "=>" && $1 !~ /^lib(cuda|nvrtc|cublas)/ { print $1, $3 }' | sort -u)
while read -r name path; do
  [[ -f $path ]] || fail "$name is not found"
  if [[ $name == libfusejit* ]]; then
    strip -o "$kit/lib/$name" "$path"
    continue
  fi
  cp -L "$path" "$kit/lib/${name##*/}"
  # dpkg may know a file by its path from before /usr was merged.
  path=$(realpath "$path")
  owner=$(dpkg-query -S "$path" 2>/dev/null || dpkg-query -S "${path#/usr}") ||
    fail "no Debian package owns $path, so its licence is unknown"
  packages+=("${owner%%: *}")
done <<<"$libraries"

for package in "${packages[@]}"; do
  cp "/usr/share/doc/${package%:*}/copyright" "$kit/licenses/${package%:*}"
done
cp -RL /usr/share/common-licenses "$kit/licenses"
{
  echo "The kit holds code of these Debian source packages, unchanged."
  echo "'apt-get source NAME=VERSION' fetches each."
  dpkg-query -W -f '${source:Package}=${source:Version}\n' "${packages[@]}" | sort -u
} >"$kit/licenses/SOURCES"

cp "$here/run.sh" "$here/torch_checks.py" "$here/../mpirun.sh" "$root/LICENSE" "$kit"
cp "$here"/peers/*.py "$kit/peers"
cp "$root/docs/gpu-kit.md" "$kit/README.md"
commit=$(git -C "$root" rev-parse HEAD 2>/dev/null) || commit="unknown: not packed from a checkout"
[[ -z $(git -C "$root" --no-optional-locks status --porcelain 2>/dev/null) ]] || commit+=-dirty
echo "$commit" >"$kit/COMMIT"

# gzip, since every machine can unpack it.
tar -C "$stage" --owner=0 --group=0 -I 'gzip -3' -cf "$stage/archive" fusejit-gpu-kit
bytes=$(stat -c %s "$stage/archive")
rm -f "$archive"
((bytes < max_bytes)) || fail "it has $bytes bytes, and must have under $max_bytes"
mv "$stage/archive" "$archive"
