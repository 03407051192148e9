# shellcheck shell=bash
# Sourced by scripts/test-wine. Sets $repo and $folder, and defines the steps of its set-up.
# Afterwards, $folder/python and $folder/kodine start those Windows programs, and $folder/wine any.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
folder=${KODINE_WINE:-$repo/.wine}
git_folder=${KODINE_WINE_GIT:-$HOME/.cache/kodine-wine/git}

# Debian's `wine` is a script that complains where 32-bit Wine is missing, so it comes last.
find_wine() {
    wine=$(type -P /usr/lib/wine/wine64 wine64 wine | head -n 1) || true
    wineserver=$(type -P /usr/lib/wine/wineserver64 wineserver | head -n 1) || true
    [ -n "$wine" ] && [ -n "$wineserver" ]
}

install_packages() {
    if [ "$(id -u)" -ne 0 ] || ! command -v apt-get >/dev/null; then
        echo "Some programs are missing. On Debian or Ubuntu: sudo apt-get install $*" >&2
        return 1
    fi
    apt-get update -qq && apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# write_launcher NAME [PROGRAM]
write_launcher() {
    cat >"$folder/$1.$$" <<END
#!/bin/sh
export WINEPREFIX="$folder/prefix" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml=;winedbg.exe='
export WINEPATH="Z:${git_folder//\//\\\\}\\\\bin\${WINEPATH:+;\$WINEPATH}" LC_ALL=C.UTF-8
export KODINE_TEST_BASH="Z:$folder/msys/Library/usr/bin/bash.exe"
exec "$wine" ${2:+"\"$2\""} "\$@"
END
    chmod +x "$folder/$1.$$"
    mv "$folder/$1.$$" "$folder/$1"
}

# Ends the processes of this Wine folder, unless another run still uses it.
end_leftovers() {
    if flock --exclusive --nonblock 9; then
        WINEPREFIX=$folder/prefix "$wineserver" -k 9>&- || true
    fi
}

# Wine 8 gives Python no standard streams unless they are pipes. A process that a test has left
# behind would hold the pipe open for ever, so such processes are ended first.
run_under_wine() {
    flock --shared 9
    # Wine's own services outlive this run if another is using them, and must not get the pipe.
    "$folder/wine" cmd /c exit </dev/null >/dev/null 2>&1 9>&-
    : | {
        status=0
        "$@" 2>&1 9>&- || status=$?
        end_leftovers
        exit "$status"
    } | cat
}

install_windows_python() {
    rm -rf "$folder/conda"
    CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "$folder/conda" \
        --platform win-64 --channel conda-forge python=3.12
    # Wine 8 lacks the WMI service that Python's `platform` module asks.
    rm "$folder/conda/DLLs/_wmi.pyd"
    "$folder/wine" winecfg -v win10 9>&-
    local random_library=$folder/prefix/drive_c/windows/system32/bcryptprimitives.dll
    [ -e "$random_library" ] || python3 "$repo/scripts/wine/random_dll.py" "$random_library"
    run_under_wine "$folder/wine" "$folder/conda/python.exe" -m venv --without-pip "$folder/venv"
}

# Git Bash is this same program. It stays off PATH, because it hangs under Wine 8 when it forks.
install_bash() {
    CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "$folder/msys" \
        --platform win-64 --channel conda-forge m2-bash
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
    [ -e "$folder/venv/Scripts/kodine.exe" ] && return
    run_under_wine "$folder/python" -m pip install --quiet --no-index --no-deps \
        --no-build-isolation --editable "Z:$repo"
}

prepare_wine() {
    local program wanted
    find_wine || { install_packages wine64 wine && find_wine; }
    mkdir -p "$folder"
    write_launcher wine
    write_launcher python "$folder/venv/Scripts/python.exe"
    write_launcher kodine "$folder/venv/Scripts/kodine.exe"
    exec 9>"$folder/in-use"
    trap end_leftovers EXIT
    # Each process would otherwise compile every module again.
    unset PYTHONDONTWRITEBYTECODE

    wanted="$repo $(cat "$repo/pyproject.toml" "$repo/constraints.txt" | cksum)"
    [ "$(cat "$folder/installed" 2>/dev/null)" = "$wanted" ] && return
    for program in micromamba uv python3; do
        command -v "$program" >/dev/null || { echo "Put $program on PATH first." >&2 && return 1; }
    done
    echo "Setting up $folder ..." >&2
    [ -e "$folder/venv/Scripts/python.exe" ] || install_windows_python >&2
    [ -e "$folder/msys/Library/usr/bin/bash.exe" ] || install_bash >&2
    # Wine's PowerShell runs nothing and reports success, and Kodine would choose it.
    rm -rf "$folder"/prefix/drive_c/windows/*/WindowsPowerShell
    install_checkout >&2
    echo "$wanted" >"$folder/installed"
}

prepare_git() {
    [ -e "$git_folder/bin/git.exe" ] && return
    echo "Building $git_folder/bin/git.exe, which takes a few minutes ..." >&2
    if ! type x86_64-w64-mingw32-gcc make xz >/dev/null 2>&1 ||
        [ ! -e /usr/x86_64-w64-mingw32/include/zlib.h ]; then
        install_packages gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev make xz-utils || true
    fi
    "$repo/scripts/wine/build-git" "$git_folder" >&2 ||
        echo "git.exe was not built, so the tests that need it will be skipped." >&2
}
