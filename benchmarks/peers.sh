#!/usr/bin/env bash
# Installs the programs that compare.py measures Kodine against, into the folder given.
# Needs uv, and Node 22 or later. Universal Ctags is taken from PATH.
set -euo pipefail
peers=${1:?Name a folder outside the checkout}
npm install --no-audit --no-fund --prefix "$peers" pyright@1.1.414 @colbymchenry/codegraph@1.6.1 \
    @modelcontextprotocol/server-filesystem@2026.8.31 opencode-ai@1.19.5
uv venv --allow-existing "$peers/serena"
uv pip install --compile-bytecode --python "$peers/serena" serena-agent==2.1.0
