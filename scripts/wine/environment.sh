# Sourced by scripts/test-wine. Sets $repo and $folder, and defines prepare_wine.
# Afterwards, $folder/python and $folder/kodine start those Windows programs, and $folder/wine any.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
folder=${KODINE_WINE:-$repo/.wine}

# write_launcher NAME [PROGRAM]
write_launcher() {
    cat >"$folder/$1" <<END
#!/bin/sh
export WINEPREFIX="$folder/prefix" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml=;winedbg.exe='
exec /usr/lib/wine/wine64 ${2:+"\"$2\""} "\$@"
END
    chmod +x "$folder/$1"
}

install_windows_python() {
    [ -x /usr/lib/wine/wine64 ] || apt-get install -y -qq --no-install-recommends wine64 wine
    mkdir -p "$folder"
    write_launcher wine
    write_launcher python "$folder/venv/Scripts/python.exe"
    write_launcher kodine "$folder/venv/Scripts/kodine.exe"
    CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "$folder/conda" \
        --platform win-64 --channel conda-forge python=3.12
    # Wine 8 lacks the WMI service that Python's `platform` module asks.
    rm "$folder/conda/DLLs/_wmi.pyd"
    "$folder/wine" winecfg -v win10
    python3 "$repo/scripts/wine/random_dll.py" \
        "$folder/prefix/drive_c/windows/system32/bcryptprimitives.dll"
    : | "$folder/wine" "$folder/conda/python.exe" -m venv --without-pip "$folder/venv" 2>&1 | cat
}

install_checkout() {
    local packages=$folder/venv/Lib/site-packages
    uv pip install --quiet --python-platform x86_64-pc-windows-msvc --python-version 3.12 \
        --target "$packages" -c "$repo/constraints.txt" -r "$repo/pyproject.toml" --extra dev \
        pip hatchling editables
    cp "$packages"/bin/*.exe "$folder/venv/Scripts/"
    # Wine 8 ends a program that calls this function. Without it, `shutil` copies by itself.
    echo 'import _winapi; vars(_winapi).pop("CopyFile2", None)' >"$packages/wine.pth"
    # Only a pip that runs on Windows makes kodine.exe.
    : | "$folder/python" -m pip install --quiet --no-index --no-deps --no-build-isolation \
        --editable "Z:$repo" 2>&1 | cat
}

prepare_wine() {
    local wanted
    wanted="$repo $(cat "$repo/pyproject.toml" "$repo/constraints.txt" | cksum)"
    [ "$(cat "$folder/installed" 2>/dev/null)" = "$wanted" ] && return
    echo "Setting up $folder ..." >&2
    [ -e "$folder/venv/Scripts/python.exe" ] || install_windows_python >&2
    install_checkout >&2
    echo "$wanted" >"$folder/installed"
}
