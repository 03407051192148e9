# Installs the test runners, shells and sandbox that tests/shell uses, and puts them on PATH.
# exFAT gives tests/trees a disk that ignores letter case.
# Source it in bash on Debian, as root, with $tools set to a scratch folder and Node on PATH.

install_debian_toolchains() {
    local packages=(
        bubblewrap exfat-fuse exfatprogs fish zsh maven gradle junit4
        libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java
    )
    command -v cargo >/dev/null || packages+=(cargo)
    command -v javac >/dev/null || packages+=(default-jdk-headless)
    dpkg -s "${packages[@]}" >/dev/null 2>&1 && return
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
}

install_go() {
    [ -x "$tools/go/bin/go" ] ||
        micromamba create -q -y -p "$tools/go" -c conda-forge go-nocgo || return
    # The first test would otherwise wait for the standard library to compile.
    GOCACHE="$tools/go-cache" "$tools/go/bin/go" build testing testing/internal/testdeps
}

install_javascript_runners() {
    [ -x "$tools/runners/node_modules/.bin/mocha" ] ||
        npm install --prefix "$tools/runners" --no-audit --no-fund --loglevel=error \
            jest@30 vitest@5 mocha@12 pnpm@12 yarn@1 bun@1
}

install_python_runners() {
    [ -x "$tools/python-runners/bin/django-admin" ] && return
    python3 -m venv "$tools/python-runners" &&
        "$tools/python-runners/bin/pip" install -q django pytest-django pytest-rerunfailures
}

installs=()
for install in install_debian_toolchains install_go install_{javascript,python}_runners; do
    "$install" &
    installs+=($!)
done
for install in "${installs[@]}"; do
    wait "$install" || return
done

export PATH="$PATH:$tools/go/bin:$tools/runners/node_modules/.bin"
export KODINE_PYTHON_RUNNERS="$tools/python-runners"
# Each test has an empty home folder, in which these tools would find nothing.
export RUSTUP_HOME="${RUSTUP_HOME:-$HOME/.rustup}"
export GOCACHE="$tools/go-cache" GRADLE_USER_HOME="$tools/gradle-home"
# The builds are so short that the JVM's optimising compiler and parallel collector only cost time.
export MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
export GRADLE_OPTS="$MAVEN_OPTS"
