#!/usr/bin/env bash
# Builds the demo's PDBs from the C files here, and lists their identities and functions in
# symbols.txt for the simulator. Needs Debian's clang, lld and llvm. Afterwards run
# `cargo run -p xparq-simulator --bin make-demo`, because the traces name the PDBs by GUID.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$here"/*.c "$work"
cd "$work"

for image in ntoskrnl.exe ntdll.dll ucrtbase.dll stuckui.exe primes.exe; do
  stem=${image%.*}
  # -cc1 keeps the builder's folders out of the recorded command line.
  clang -cc1 -triple x86_64-pc-windows-msvc -emit-obj -fno-builtin -gcodeview -debug-info-kind=limited \
    -fdebug-compilation-dir='C:\demo' -o "$stem.obj" "$stem.c"
  lld-link /dll /noentry /nodefaultlib /debug /Brepro '/pdbsourcepath:C:\demo' "/pdbaltpath:$stem.pdb" \
    "/out:$image" "/pdb:$stem.pdb" "$stem.obj"
  cp "$stem.pdb" "$here/../../../cli/demo/symbols/"

  size=$(llvm-readobj --file-headers "$image" | awk '/SizeOfImage/ { print $2 }')
  llvm-pdbutil dump --summary "$stem.pdb" | tr -d '{}-' |
    awk -v image="$image" -v size="$size" '/Age:/ { age = $2 } /GUID:/ { print "image", image, size, $2, age }'
  # Code is the first section, which starts at 4096.
  llvm-pdbutil dump --symbols "$stem.pdb" | tr -d '`,' |
    awk '/S_GPROC32/ { name = $NF } /code size/ && name { split($9, at, ":"); print "function", name, 4096 + at[2], $NF; name = "" }'
done > "$here/symbols.txt"
