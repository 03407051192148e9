"""Lines that coding agents write every day raise no unknown and name no outside path."""

import posixpath

import pytest

from kodine.permissions.shell import analyse

# One command line a row, with ⏎ for a line break and ⇥ for a tab.
LINES = r"""
echo $X
echo "$HOME and ${USER:-nobody}"
git commit -m "$(cat <<'EOF'⏎Fix it (again); don't `rm` $x⏎⏎Second line⏎EOF⏎)"
git add -A && git commit -m "$(cat <<EOF⏎Plain⏎EOF⏎)" && git status
git commit -m "feat: add /api/users route"
git commit -am 'fix: naïve café ✓'
git commit -m "Release $(date +%F)"
gh pr create --title "Fix" --body "$(cat <<'EOF'⏎## Summary⏎| a | b |⏎EOF⏎)"
pytest -x tests/a.py 2>&1 | tail -20
pytest tests/a.py::test_b[x-1] -k "a and not b" -q
python -m pytest --cov=src --cov-report=term-missing
CI=1 go vet ./...
PYTHONPATH=src python3 -m app --port 8000
PYTHONPATH=$PWD/src:$PYTHONPATH pytest
export NODE_ENV=test && npm test -- --watch=false
grep -rn "/api/" src
grep -rnE '^(def|class) ' --include='*.py' . | head -50
grep -c foo$ a.txt
grep -A3 -e /usr/lib a.txt || true
grep -rn "a\|b" src 2>/dev/null | grep -v /test/
rg -n '/etc/hosts' -g '*.py'
rg -l foo | wc -l
git grep -n "/api/" -- '*.ts'
git log --oneline -5 --format='%h %s'
git log --grep=/api/ -S /v1/ main..HEAD
git diff HEAD~1 -- src/
git diff --stat main...HEAD
git show HEAD:src/a.py | head
git log @{u}..HEAD
git stash show -p stash@{0}
git rev-parse HEAD^{tree}
git -C src status --short
git -c core.pager=cat log -1
git --no-pager diff
git checkout -b feature/x
git diff $(git merge-base HEAD main)
sed -n '/foo/,/bar/p' f
sed -n 10,20p src/a.py
sed -n '1,5p;$p' f
sed -i 's|/old/path|/new/path|g' src/a.py
sed -i '' 's/a/b/' src/a.py
sed -E -e 's/(a|b)/\1/' -e '/^$/d' f
sed -i '/^import/a import os' src/a.py
sed 's/[^/]*$//' f
awk '/start/,/end/' f
awk -F/ '{print $NF}' f
awk '$3 > 100 {print $1}' f
awk '{s+=$1} END {printf "%d\n", s}' f
cut -d/ -f2 f | sort -t/ -k2 | uniq -c | sort -rn
tr '/' '_' < f
jq -r '.a // "none"' package.json
jq --arg p /api '.[$p]' package.json
jq .. package.json
for f in *.py; do wc -l $f; done
for f in a.py b.py; do echo "== $f"; head -5 "$f"; done
for f in src/*.py; do python -m py_compile "$f" || echo "${f%.py}"; done
for i in {1..3}; do pytest -q; done
for i in $(seq 1 5); do echo $i; sleep 1; done
for ((i=0; i<3; i++)); do echo $i; done
for d in a b; do (cd $d && make); done
while read -r line; do echo "$line"; done < f
while IFS= read -r l; do echo "$l"; done <<< "$X"
i=0; while [ $i -lt 3 ]; do i=$((i+1)); done
until curl -s localhost:8000/health; do sleep 1; done
if [ -f a.txt ]; then cat a.txt; else echo none; fi
[[ -d src && $X =~ ^(a|b)$ ]] && echo yes
[ -z "$X" ] && echo unset
test -e f || touch f
case $X in a|b) echo 1;; *) echo 2;; esac
F=src/a.py; head -5 $F; wc -l "$F"
OUT=out.txt && ls > "$OUT"
n=$(wc -l < f); echo "$n lines"
find . -name '*.py' -not -path '*/node_modules/*' | head
find src -type f -name '*.py' -exec wc -l {} +
find . \( -name a -o -name b \) -print
find . -name '*.py' | xargs wc -l
find . -name '*.py' | xargs grep -l foo
git ls-files | xargs wc -l | sort -n
ls -la
ls src/{a,b}.py
tree -L 2 -I node_modules
du -sh * | sort -h
cat a.txt b.txt > c.txt
cat > a.py <<'EOF'⏎import os⏎print(`x`, $(y))⏎EOF
cat <<EOF > a.txt⏎  built $(date) by ${USER}⏎EOF⏎cat a.txt
cat <<-EOF | wc -l⏎⇥$(date)⏎⇥EOF
cat > a.py <<'EOF' && python a.py⏎print(1)⏎EOF
cat > a <<'A'⏎x⏎A⏎cat > b <<'B'⏎y⏎B
python - <<'EOF' 2>&1 | tail -5⏎print("/etc")⏎EOF
python3 -c "import sys; print(sys.path)"
python -c 'print(1)' >/dev/null 2>&1; echo "exit: $?"
node -e 'console.log(`a${1}`)'
perl -pi -e 's/a/b/' f
mkdir -p src/a/{b,c} && touch src/a/__init__.py
cp a.txt src/ && mv b.txt c.txt
rm -f a.pyc
chmod +x run.sh && ./run.sh
cd src && ls && cd ..
(cd src; make -j4) 2>&1 | tee build.log
pushd src >/dev/null && make && popd
source .venv/bin/activate && pytest
.venv/bin/ruff check . --fix
/usr/bin/env python3 --version
uv run --with rich pytest -q
uv pip install -e '.[dev]'
npx tsc --noEmit -p tsconfig.json
npm install @types/node@20 --save-dev
npm run build &>build.log
cargo test --workspace -- --nocapture
go test ./... -run 'TestA/b' -count=1
./gradlew :app:test --tests '*Foo*'
mvn -q -Dtest=A#b test
make -j$(nproc)
make -j"$(nproc)" test
timeout 60 npm test
time make
time (make && make test)
time { make; }
nohup python app.py > app.log 2>&1 &
python app.py & PID=$!; sleep 2; kill $PID
sleep 1 & wait $!
set -euo pipefail; ls
bash -c 'ls src | wc -l'
bash scripts/test.sh
command -v rg >/dev/null && echo found
which python && python --version
env | grep -i proxy
ps aux | grep '[n]ode'
diff <(sort a) <(sort b)
curl -sS http://localhost:8000/api -H 'Accept: application/json' -d '{"a": "/b"}'
docker compose up -d && docker ps --format '{{.Names}}'
tar -czf out.tgz src
printf '%s\n' "$X" | wc -c
echo "a" >> notes.txt; echo done >&2
echo ${#X} ${X:0:3} ${X//a/b} $((1 + 2))
echo "${PIPESTATUS[0]}"
echo `date`
echo \ x
date +%Y/%m/%d
ls # a comment; rm a
# first⏎ls \⏎  -la \⏎  src
ls &&⏎  pwd |⏎  wc
f() { echo "$1"; }; f a
! grep -q foo f
{ echo a; echo b; } > f
a=(1 2 3); echo "${a[@]}"
head -n $((2 * 10)) f
for f in a b; do⏎  cat > $f <<EOF⏎  x: $f⏎EOF⏎done
if true; then⏎python - <<'PY' | head⏎print(1)⏎PY⏎fi
(cd src && python - <<'PY'⏎print(1)⏎PY⏎) 2>&1
cat <<EOF > a; cat a⏎x⏎EOF
cat <<EOF >a&⏎x⏎EOF
if [ "$a" == "b" ]; then echo y; fi
for i in 1 2; do echo == $i ==; done
for i in 1 2; do echo === $i; echo; done
if test "$a" == b; then ls; fi
for i in 1 2; do grep -c x$ f; done; (echo a$)
while true; do curl -s localhost && break; sleep 1; done
for d in src a; do cd $d; ls; cd ..; done
mkdir -p out && cd out && cmake .. && make
cd src && python - <<'EOF'⏎x = "a" | "b"⏎EOF⏎echo done; git status
echo "$(date): $(git rev-parse --short HEAD)"
echo "Total: $(find . -name '*.py' | wc -l) files, $(ls | wc -l) top"
x=$(cat <<'EOF'⏎a⏎EOF⏎); echo "$x"
(git log -1 --format=%H; git diff @~1)
{ ls; pwd; } 2>&1 | tee log
for f in $(git diff --name-only); do echo $f; done
if ! command -v rg &>/dev/null; then echo no; fi
[[ $a == *.py || -z $b ]] && { echo y; exit 1; }
if [[ "$(uname)" == Darwin ]]; then echo m; elif [ -n "$X" ]; then :; fi
(export A=b:c; unset B; ls)
for i in 1; do ls > a 2>&1 b; done
echo $'a\tb' "${X#*/}" "${X##*.}" "${X:-"a b"}"
case "$1" in⏎  -h|--help) echo h ;;⏎  "") ;;⏎  *.py) ls⏎    ;;⏎esac
trap 'rm -f a' EXIT; ls
for i in 1 2; do⏎  A=1 B=2⏎  ls⏎done
(ls 2>&-; ls 3<&0; >a)
sed -i '' '/foo/d' f
n=0; for f in *.py; do n=$((n+1)); done; echo $n
s=; for f in a b c; do s="$s $f"; done; echo $s
""".strip().splitlines()
FOLDERS = ("/p", "/p/src", "/p/a", "/p/b")


@pytest.mark.parametrize("row", LINES)
def test_an_ordinary_line_is_clean(row):
    line = row.replace("⏎", "\n").replace("⇥", "\t")
    analysis = analyse(
        line, cwd="/p", home="/h", is_folder=lambda path: posixpath.normpath(path) in FOLDERS
    )
    paths = [posixpath.normpath(use.path) for use in analysis.paths]
    assert analysis.commands
    assert analysis.unknowns == ()
    assert [path for path in paths if not f"{path}/".startswith("/p/")] == []
