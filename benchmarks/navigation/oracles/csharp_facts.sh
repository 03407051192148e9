#!/usr/bin/env bash
# Builds CSharpFacts.cs with the compiler of the .NET SDK in $DOTNET_ROOT, and runs it on the files given.
set -euo pipefail
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
roslyn=$(echo "$DOTNET_ROOT"/sdk/*/Roslyn/bincore)
runtime=$(echo "$DOTNET_ROOT"/shared/Microsoft.NETCore.App/*)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp "$roslyn"/Microsoft.CodeAnalysis{,.CSharp}.dll "$work"
cp "$roslyn/csc.runtimeconfig.json" "$work/facts.runtimeconfig.json"
assemblies=("$runtime"/*.dll "$work"/*.dll)
"$DOTNET_ROOT/dotnet" "$roslyn/csc.dll" -nologo -out:"$work/facts.dll" "${assemblies[@]/#/-r:}" \
    "$(dirname "$0")/CSharpFacts.cs" >&2
"$DOTNET_ROOT/dotnet" "$work/facts.dll" "$@"
