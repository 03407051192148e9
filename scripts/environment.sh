# shellcheck shell=sh
# Sourced by the scripts that lie one folder deep in the checkout. Sets $repo and $venv, and defines
# prepare_environment. It is plain sh, because Alpine has no bash and macOS has an old one.

repo=$(CDPATH='' cd -P "$(dirname "$(readlink -f "$0")")/.." && pwd)
venv=${KODINE_VENV:-$repo/.venv}

run_with_python() {
    for candidate in python3 python3.14 python3.13 python3.12 python3.11 python py; do
        if "$candidate" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$candidate" -I "$@"
            return
        fi
    done
    if command -v uv >/dev/null; then
        uv run --quiet --no-project --no-config --isolated --python '>=3.11' python -I "$@"
        return
    fi
    echo "Kodine needs Python 3.11 or later, or uv. Install one and put it on PATH." >&2
    return 1
}

# prepare_environment EXTRA: installs the checkout, unless that is done and nothing has changed.
# Afterwards, $programs is the folder with the environment's programs.
prepare_environment() {
    installed=$(cat "$venv/installed${1:+-$1}" 2>/dev/null) || true
    wanted=$(echo "$repo" && cat "$repo/pyproject.toml" "$repo/constraints.txt")
    if [ "$installed" != "$wanted" ]; then
        run_with_python "$repo/scripts/prepare.py" "$1" </dev/null >&2
    fi
    programs=$venv/bin
    # Under Git Bash, the environment is one for Windows.
    [ -d "$programs" ] || programs=$venv/Scripts
}
