#!/usr/bin/env bash
# Runs crossjudge from this checkout, in an environment that it builds on first use.
#
#   bench-memory.sh demo           a whole keyless run on the sample that ships
#   bench-memory.sh test [ARGS]    the tests; ARGS go to pytest
#   bench-memory.sh ANYTHING ELSE  goes to `crossjudge`
#
# PYTHON names the interpreter, CROSSJUDGE_VENV the environment's folder (.venv), and
# CROSSJUDGE_EXTRAS further extras to install, such as "local,cluster".
set -euo pipefail

self=${BASH_SOURCE[0]}
while [ -L "$self" ]; do
    target=$(readlink "$self")
    case $target in /*) self=$target ;; *) self=$(dirname "$self")/$target ;; esac
done
root=$(CDPATH= cd "$(dirname "$self")/.." && pwd)
venv=${CROSSJUDGE_VENV:-$root/.venv}
case $venv in /*) ;; *) venv=$PWD/$venv ;; esac

fail() {
    echo "Error: $1" >&2
    exit 2
}

find_python() {
    for python in ${PYTHON:+"$PYTHON"} python3 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    fail "crossjudge needs Python 3.11 or later. Install it, or name it in PYTHON."
}

pip() {
    "$venv/bin/python" -m pip --disable-pip-version-check "$@"
}

# uv takes a fraction of pip's time. One that is fetched here has to use the indexes and certificates of pip.
install_with_uv() {
    local uv=uv name value
    if ! command -v uv >/dev/null; then
        uv=$venv/bin/uv
        pip install --quiet uv || return
        export UV_SYSTEM_CERTS=1
        while IFS="=" read -r name value; do
            value=${value#\'} && value=${value%\'} && value=${value#\\n} && value=${value//\\n/ }
            case ${name##*.} in
                index-url) export UV_DEFAULT_INDEX=$value ;;
                cert) export SSL_CERT_FILE=$value ;;
                extra-index-url) export UV_EXTRA_INDEX_URL=$value UV_INDEX_STRATEGY=unsafe-best-match ;;
                find-links) export UV_FIND_LINKS=${value// /,} ;;
                constraint) export UV_CONSTRAINT=$value ;;
                no-index | require-hashes) return 1 ;;
            esac
        done < <(pip config list | LC_ALL=C sort -r)
    fi
    "$uv" pip install --quiet --compile-bytecode --python "$venv/bin/python" -e "$1"
}

# The mark is written last, so an interrupted install is simply made again.
install() {
    local wanted=$root${1:+[$1]} python
    local mark
    mark=$venv/.installed-$({ echo "$wanted"; cat "$root/pyproject.toml"; } | cksum | cut -d' ' -f1)
    [ -e "$mark" ] && [ -x "$venv/bin/python" ] && return
    echo "Setting up $venv. This happens once, and takes about a minute." >&2
    if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        python=$(find_python)
        "$python" -m venv "$venv" >&2 || fail "$python cannot make an environment. On Debian, install python3-venv."
    fi
    (install_with_uv "$wanted") >&2 || pip install --progress-bar off -e "$wanted" >&2 ||
        fail "the packages could not be installed. Mend the cause above, and run this again."
    touch "$mark"
}

if [ "${1:-}" = test ]; then
    shift
    install "test${CROSSJUDGE_EXTRAS:+,$CROSSJUDGE_EXTRAS}"
    cd "$root"
    exec "$venv/bin/pytest" --numprocesses auto --maxprocesses 4 --dist worksteal "$@"
fi
install "${CROSSJUDGE_EXTRAS:-}"
exec "$venv/bin/crossjudge" "$@"
