#!/bin/sh
# Make .venv if need be, and install Wordgate in it with the given extra, if any. PYTHON chooses the interpreter.
set -eu
cd "$(dirname "$0")/.."

suitable() {
    "$1" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))' 2>/dev/null
}

if ! suitable .venv/bin/python || ! [ -x .venv/bin/pip ]; then
    found=
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if suitable "$python"; then
            found=$python
            break
        fi
    done
    if [ -z "$found" ]; then
        echo "Wordgate needs Python 3.11 to 3.14, and ${PYTHON:-python3} is: $("${PYTHON:-python3}" --version 2>&1)." >&2
        echo "Install one, or name it: make run PYTHON=/path/to/python3.12" >&2
        exit 1
    fi
    "$found" -m venv --clear .venv
fi

install() {
    .venv/bin/python -m pip install --disable-pip-version-check "$@"
}

# On Linux the usual torch brings several GB of CUDA libraries. Look for the CPU build in pip's own
# sources, then in PyTorch's index.
if [ "$(uname -s)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then
    cpu_torch="$(grep '^torch==' requirements.txt)+cpu"
    install --no-deps "$cpu_torch" 2>/dev/null ||
        install --no-deps --retries 1 --timeout 15 --index-url https://download.pytorch.org/whl/cpu "$cpu_torch" ||
        echo "The CPU build of torch is out of reach; installing the larger default build." >&2
fi

# This also compiles the kernels, if there is a compiler.
install -r requirements.txt -e ".${1:+[$1]}"
