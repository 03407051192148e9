# Sourced by the other scripts. Sets $repo and $venv, and defines prepare_environment.
# Everything is printed on stderr, because stdout may be a protocol stream.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${KODINE_VENV:-$repo/.venv}

find_python() {
    local candidate
    for candidate in python3 python3.14 python3.13 python3.12 python3.11 python; do
        if "$candidate" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "Kodine needs Python 3.11 or later, or uv. Install one and put it on PATH." >&2
    return 1
}

install_into_environment() {
    if command -v uv >/dev/null; then
        [ -x "$venv/bin/python" ] || uv venv --quiet --python '>=3.11' "$venv"
        uv pip install --quiet --python "$venv/bin/python" "$@"
    else
        if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
            local python
            python=$(find_python)
            "$python" -m venv "$venv"
        fi
        "$venv/bin/python" -m pip install --quiet "$@"
    fi
}

# prepare_environment [EXTRA]: installs the checkout, unless that is done and nothing has changed.
prepare_environment() {
    local extra=${1:-} stamp wanted
    stamp=$venv/installed${extra:+-$extra}
    wanted="$repo $(cat "$repo/pyproject.toml" "$repo/constraints.txt" | cksum)"
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
    echo "Setting up $venv ..." >&2
    # The caller's folder may hold modules that would shadow pip's own.
    (cd "$repo" && install_into_environment -c constraints.txt -e ".${extra:+[$extra]}") >&2 </dev/null
    # uv writes no bytecode, and where Python may not either, every start would compile again.
    PYTHONDONTWRITEBYTECODE= "$venv/bin/python" -P -c 'import kodine_mcp.stdio, kodine_acp.stdio' >&2
    if [ -n "${PYTHONDONTWRITEBYTECODE:-}" ]; then
        # The model SDKs take seconds to compile. Elsewhere their first use does it, once.
        PYTHONDONTWRITEBYTECODE= "$venv/bin/python" -P -c \
            'from kodine.providers.apis import anthropic_api, google_api, responses_api' >&2
        # These load much of their code only when it is used.
        "$venv/bin/python" -P -m compileall -q \
            "$venv"/lib/python*/site-packages/{anyio,filelock,genai_prices} >&2
    fi
    "$venv/bin/python" -P -m compileall -q "$repo"/{core,cli,mcp_server,acp_adapter} >&2
    echo "$wanted" | tee "$venv/installed" >"$stamp"
}
