#!/bin/sh
# The image's install steps: kubetempo and the temporal program, precompiled, in the folder $1.
# Run it from the root of the repository.
set -eu
prefix=$1
KUBETEMPO_CACHE_DIR=$(mktemp -d)
export KUBETEMPO_CACHE_DIR
trap 'rm -rf "$KUBETEMPO_CACHE_DIR"' EXIT

python3 -m venv --without-pip "$prefix"
python3 -m pip --python "$prefix/bin/python" install \
    --quiet --no-cache-dir --no-compile --constraint requirements.lock .
"$prefix/bin/python" -m compileall -q -j 0 --invalidation-mode unchecked-hash "$prefix/lib"

fetched=$("$prefix/bin/python" -P -c 'import asyncio
from workers.local import programs
print(asyncio.run(programs.fetch(programs.TEMPORAL)))')
install -m 755 "$fetched/temporal" "$prefix/bin/temporal"
