"""Reads the summaries that test runners print, for runs that leave no report.

One command may start several runners, so every format is looked for and the counts add up.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator

from kodine.tools.shell.runners.tally import Failure, Tally

NODE_SCRIPT = r"\S+\.[cm]?[jt]sx?"
# In `file:///C:/app/a.js`, the third slash is no part of the path.
_FILE_URL = r"(?:file://(?:/(?=[A-Za-z]:))?)"
_LONG_LINE = re.compile(r"(\n.{2000}).+")
_BUILD_FAILURES = (
    r"error: could not compile .*",
    r"FAIL\t\S+ \[(?:build|setup) failed\]",
    r"(?:\[INFO\] BUILD FAILURE|BUILD FAILED in .*)",
    r"\[ERROR\] Failed to execute goal .*",
    r"Execution failed for task .*",
    r"!+ Interrupted: \d+ errors? during collection.*",
    r" {1,4}● Test suite failed to run",
    r" Test Files  \d+ failed.*",
    r"g?make: (?:Nothing to be done for .(?:test|check)'|.(?:test|check)' is up to date).*",
    r"g?make: \*\*\* No rule to make target .*",
)
_DIAGNOSTICS = (
    r"error(?:\[E\d+\])?: .*\n +--> .*",
    r"\[ERROR\] \S+\.(?:java|kt):.*",
    r"\S+\.(?:java|c|cc|cpp|h):\d+:(?:\d+:)? error: .*",
    r"\S+\.tsx?[(:]\d.* error TS\d+: .*",
)


def read_console(console: str) -> Tally:
    tally = Tally()
    text = for_matching(console)
    javascript = (_jest, _node, _mocha, _ava, _bun)
    for read in (_pytest, read_unittest, *javascript, read_cargo, _go, _maven, _gradle):
        read(text, tally)
    return tally


def for_matching(console: str) -> str:
    """Long lines are cut, since some patterns take quadratic time in one line."""
    return _LONG_LINE.sub(r"\1", "\n" + console.replace("\r\n", "\n") + "\n")


def build_errors(console: str, with_diagnostics: bool) -> list[str]:
    """A passing test may well print a compiler's diagnostics, so those prove nothing alone."""
    pattern = "|".join(_BUILD_FAILURES + _DIAGNOSTICS * with_diagnostics)
    return [match[0].strip() for match in lines(pattern, for_matching(console))]


def lines(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """A leading line feed lets the search skip ahead, which `^` does not."""
    return re.finditer(rf"\n(?:{pattern})(?=\n)", text)


def _numbers(summary: str) -> Counter[str]:
    return Counter({word: int(n) for n, word in re.findall(r"\b(\d{1,9}) ([a-z]+)", summary)})


def _pytest(text: str, tally: Tally) -> None:
    outcome = r"\d+ (?:subtests )?(?:x?passed|x?failed|skipped|deselected|errors?|warnings?|rerun)"
    summary = rf"(?:=+ )?((?:{outcome}(?:, )?)+|no tests ran) in [\d.]+s(?: \([\d:]+\))?(?: =+)?"
    for match in lines(summary, text):
        n = _numbers(match[1])
        failed = n["failed"] + n["error"] + n["errors"]
        tally.count(n["passed"] + n["xpassed"], failed, n["skipped"] + n["xfailed"])
    for match in lines(r"(?:FAILED|ERROR) ([^\s:]+\.py)(::.*?)(?: - (.*))?", text):
        tally.failures.append(Failure(match[1] + match[2], match[3] or "", match[1]))
    tally.errors += (m[1] for m in lines(r"!+ (_pytest\.outcomes\.Exit.*?) !+", text))


def read_unittest(text: str, tally: Tally) -> None:
    failures, problems, outside_tests = _unittest_failures(text, tally)
    summary = r"Ran (\d+) tests? in [\d.]+s\n\n(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?"
    summaries = list(lines(summary, text))
    for match in summaries:
        n = Counter({k: int(v) for k, v in re.findall(r"(\w[a-z ]*)=(\d+)", match[2] or "")})
        run, failed = int(match[1]), n["failures"] + n["errors"] + n["unexpected successes"]
        if len(summaries) == 1 and failed == problems:
            # unittest counts each failed subtest, and leaves a failed setUpClass out of its total.
            run, failed = run + outside_tests, len(failures)
        tally.count_of(run, failed, n["skipped"] + n["expected failures"])
    if not summaries:
        # A pipe to `tail` can drop both the exit code and the line with the count.
        for match in lines(r"FAILED \((?:failures|errors)=(\d+).*\)", text):
            tally.count(0, int(match[1]), 0)
    tally.failures += failures


def _unittest_failures(text: str, tally: Tally) -> tuple[list[Failure], int, int]:
    """The failed tests by label, the number of blocks, and how far `Ran` is from the tests run."""
    heading = r"={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+)(?: \(([\w.]+)\))?.*"
    blocks = list(lines(rf"{heading}((?:\n(?!={{70}}|Ran \d+ test).*){{0,500}})", text))
    failures: dict[str, Failure] = {}
    outside_tests = 0
    for method, owner, trace in (block.groups("") for block in blocks):
        last = re.split(r"\nTraceback \(most recent call last\):", trace)[-1]
        cause = re.search(r"\n(?!-{70})(\S.*(?:\n(?!-{70}).*)*)", last)
        message = cause[1].strip() if cause else ""
        if "._FailedTest" in owner:
            tally.errors.append(f"{method} could not be loaded: {message}")
            outside_tests -= 1
            continue
        is_fixture = re.fullmatch(r"(setUp|tearDown)(Class|Module)", method) is not None
        # Before Python 3.11, the brackets hold only the class.
        is_whole = is_fixture or owner.endswith(f".{method}")
        label = owner if is_whole else f"{owner}.{method}".lstrip(".")
        outside_tests += is_fixture and label not in failures
        failures.setdefault(label, Failure(label, message, trace=trace))
    return list(failures.values()), len(blocks), outside_tests


def _jest(text: str, tally: Tally) -> None:
    failed_before = tally.failed
    for match in lines(r"Tests: +(\d.*total)| +Tests  (\d.* \(\d+\)|no tests)", text):
        n = _numbers(match[1] or match[2])
        tally.count(n["passed"], n["failed"], n["skipped"] + n["todo"] + n["expected"])
    if tally.failed > failed_before:
        heading = r"  ● (?!Console\n|Test suite failed)(.+)| FAIL  (\S+ > .+)"
        for match in lines(rf"(?:{heading})((?:\n(?!  ● | FAIL  ).*){{0,200}})", text):
            tally.failures.append(_script_failure(match[1] or match[2], match[3]))
    for _ in lines(r"No test(?:s| files) found, exiting with code \d", text):
        tally.count()


def _script_failure(name: str, printed: str) -> Failure:
    """Reads what Jest, Vitest and Mocha print under a failed test's name."""
    message = re.split(r"\n +(?:at |❯ |(?:> )?\d+ \|)", printed)[0]
    frames = re.findall(rf"\n +(?:at|❯) (?:.*[ (])?{_FILE_URL}?({NODE_SCRIPT}):(\d+):\d", printed)
    own = [(file, int(line)) for file, line in frames if "node_modules" not in file]
    return Failure(name, textwrap.dedent(message).strip(), *(own[-1] if own else (None, None)))


def _node(text: str, tally: Tally) -> None:
    summaries = list(lines(r"[#ℹ] tests \d+((?:\n[#ℹ] [a-z]+ \d+)+)", text))
    for match in summaries:
        n = Counter({word: int(n) for word, n in re.findall(r"([a-z]+) (\d+)", match[1])})
        tally.count(n["pass"], n["fail"] + n["cancelled"], n["skipped"] + n["todo"])
    if summaries:
        # Node counts a file in which no test ran as one passing test.
        empty = lines(rf"ok \d+ - {NODE_SCRIPT}|✔ {NODE_SCRIPT} \([\d.]+ms\)(?!\n▶)", text)
        suites = {m[1] for m in lines(rf"▶ ({NODE_SCRIPT})", text)}
        files = sum(suites.isdisjoint(m[0].split()) for m in empty)
        tally.passed = max(tally.passed - files, 0)
        names = lines(r" *not ok \d+ - ([^#\n]+)|test at .*\n✖ (.*) \([\d.]+ms\)", text)
        tally.failures += (Failure(match[1] or match[2]) for match in names)


def _mocha(text: str, tally: Tally) -> None:
    for match in lines(r"  \d+ passing \(\d+[a-z]*\)(?:\n  \d+ (?:pending|failing))*", text):
        n = _numbers(match[0])
        tally.count(n["passing"], n["failing"], n["pending"])
    start = re.search(r"\n  \d+ failing\n", text)
    block = r"  \d+\) ((?:.+\n {7,}){0,20}?.+):((?:\n(?!  \d+\) ).*){1,200})"
    for match in lines(block, text[start.start() :] if start else ""):
        tally.failures.append(_script_failure(" ".join(match[1].split()), match[2]))
    for _ in lines(r"Error: No test files found.*", text):
        tally.count()


def _ava(text: str, tally: Tally) -> None:
    n: Counter[str] = Counter()
    for match in lines(r"  (\d+) (?:tests? (passed|failed|skipped|todo)|known failures?)", text):
        n[match[2] or "skipped"] += int(match[1])
    if n or any(lines(r"  ✘ Couldn.t find any (?:matching tests|files to test)", text)):
        # Once a test has failed, the summary leaves out those that passed.
        passed = n["passed"] or len(list(lines(r"  ✔ .*", text))) * bool(n["failed"])
        tally.count(passed, n["failed"], n["skipped"] + n["todo"])


def _bun(text: str, tally: Tally) -> None:
    for match in lines(r" *\d+ pass(?:\n *\d+ [a-z].*)*\nRan \d+ tests? across .*", text):
        n = _numbers(match[0])
        tally.count(n["pass"], n["fail"], n["skip"] + n["todo"])
    failed = lines(r"\(fail\) (.+?)(?: \[[\d.]+m?s\])?", text)
    tally.failures += (Failure(match[1].replace(" > ", " ")) for match in failed)


def read_cargo(text: str, tally: Tally) -> None:
    results = list(lines(r"test result: (?:ok|FAILED)\. (.*)", text))
    for match in results:
        n = _numbers(match[1])
        tally.count(n["passed"], n["failed"], n["ignored"])
    if not results and "\n     Running " not in text:
        return
    if len(list(lines(r"running \d+ tests?", text))) > len(results):
        tally.errors.append("A test binary exited before it had reported its results.")
    # Passing tests have a section too under --show-output, and none has under --nocapture.
    section = r"---- (.+) stdout ----((?:\n(?!---- |failures:\n|test result: ).*){0,200})"
    printed: dict[str, str] = {}
    for match in lines(rf"{section}|failures:((?:\n    .+)+)", text):
        if match[1]:
            printed[match[1]] = match[2]
        else:
            names = match[3].split("\n    ")[1:]
            tally.failures += (_cargo_failure(name, printed.pop(name, "")) for name in names)


def _cargo_failure(name: str, printed: str) -> Failure:
    panic = re.search(r"panicked at (\S+):(\d+):\d+:\n((?:.+\n?)*)", printed)
    if panic is None:
        return Failure(name, printed.strip())
    message = re.split(r"\n(?:stack backtrace:|note: run with)", panic[3])[0]
    return Failure(name, message.strip(), panic[1], int(panic[2]))


def _go(text: str, tally: Tally) -> None:
    outcomes = list(lines(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)", text))
    tally.failures += (Failure(match[2]) for match in outcomes if match[1] == "FAIL")
    packages = [m[0] for m in lines(r"(?:ok  |\?   |FAIL)\t\S+\s.*", text)]
    # Passing tests are printed only with -v.
    if "\n=== RUN " in text:
        n = Counter(match[1] for match in outcomes)
        tally.count(n["PASS"], n["FAIL"], n["SKIP"])
    elif packages and all("[no test" in package for package in packages):
        tally.count()


def _maven(text: str, tally: Tally) -> None:
    # The line of each class goes on with its time, so only totals match.
    total = r"Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?"
    for match in lines(rf"(?:\[[A-Z]+\] )?{total}", text):
        run, failures, errors, skipped = map(int, match.groups())
        tally.count_of(run, failures + errors, skipped)
    names = lines(r"\[ERROR\] (\S+?)(?:\(([\w.$]+)\))? .*Time elapsed: .*<<< [A-Z]+!", text)
    # The line of a whole class starts with its counts.
    tests = (match for match in names if match[1] != "Tests")
    tally.failures += (Failure(".".join(filter(None, (m[2], m[1])))) for m in tests)
    for _ in lines(r"\[INFO\] (?:No tests to run|Tests are skipped)\.", text):
        tally.count()


def _gradle(text: str, tally: Tally) -> None:
    for match in lines(r"\d+ tests? completed, \d+ failed.*", text):
        n = _numbers(match[0])
        tally.count_of(n["tests"] + n["test"], n["failed"], n["skipped"])
    names = lines(r"([\w.$]+) > (.+) FAILED", text)
    tally.failures += (Failure(f"{match[1]}.{match[2]}") for match in names)
