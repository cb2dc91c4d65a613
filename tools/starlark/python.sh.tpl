#!/bin/sh
# The interpreter as Bazel sees it: the real one, with the overlays that are in the runfiles.
# It names no folder of this checkout's, so that another one can share its cached results.
external=${ETCONFORM_ENVIRONMENTS:-$(dirname "$(dirname "$(readlink -f "$0")")")}

# A remote worker has a copy of that folder. A result from other packages must not be cached.
for wanted in ${ETCONFORM_ENVIRONMENTS:+"${0%/*}"/../*/fingerprint.txt}; do
  name=$(basename "$(dirname "$wanted")")
  if [ "$(cat "$wanted")" != "$(cat "$external/$name/fingerprint.txt")" ]; then
    echo "This worker's $external/$name is not what the locks ask for. Copy it anew." >&2
    exit 2
  fi
done

python=%{python}
before=%{before}
after=%{after}

if [ ! -x "$python" ]; then
  echo "$python cannot be run from here. If the sandbox hides it, pass" \
    "--sandbox_add_mount_pair with its folder." >&2
  exit 2
fi

overlays=
add_overlay() {
  overlays=$overlays:$1
  PATH=$PATH:$1/bin
}
for script in "${0%/*}"/../*/etconform_overlay.sh; do
  if [ -e "$script" ]; then
    . "$script"
  fi
done

# Exported, so that child processes see the same packages. No bytecode: under `bazel run` it
# would land in the runfiles and in the user's environment.
export PYTHONPATH="$PYTHONPATH${before:+:$before}$overlays${after:+:$after}"
export PYTHONDONTWRITEBYTECODE=1 PYTHONSAFEPATH=1
export PATH="${python%/*}:$PATH"
exec "$python" "$@"
