"""Checks that answers on Home Assistant and the JDK are whole, and come in 600 MB.

usage: python benchmarks/large.py [--ha FOLDER] [--jdk FOLDER] [--only CHECK ...] [--keep FOLDER]

Home Assistant is the `homeassistant` 2026.2.3 wheel, unpacked and committed to git. The JDK is
OpenJDK 17's `src.zip`, unpacked. Each is copied and indexed, and one server then answers all of its
questions. What an answer must hold comes from Python's parser or from a text search.
Exits 1 if an answer is not whole, or a target is missed.
"""

import argparse
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parent / "compare"))
from answers import PAGE, all_pages, ask, flaw_in_references, not_listed, ripgrep_seconds
from bench import Usage, isolate, memory_mb, warmed
from questions import COMMON_FILES, RARE_FILES, Corpus, Name

from support.command import KODINE

LIMIT_MB = 600
PATIENCE_SECONDS = 45
"""A tool that may give a partial answer must give it this soon."""
ENTITY = "homeassistant/helpers/entity.py"
CLIMATE = "homeassistant/components/advantage_air/climate.py"


class Outcome(NamedTuple):
    """One question's result. With `ripgrep`, it must not take longer than those seconds."""

    question: str
    seconds: float
    flaw: str
    ripgrep: float | None = None


class Project:
    """The checks that both projects share. Each check yields outcomes."""

    checks = ("references", "pages", "implementations", "rename", "impact", "dead_code", "map")
    opener: Name
    """The name that the server is asked about before any timed question."""

    def __init__(self, root, count, seed):
        self.root, self.count, self.seed = root, count, seed

    def sites(self, pattern, *options):
        """Returns the paths and lines of code at which ripgrep finds a match."""
        argv = ["rg", "-n", "-t", "py", "-t", "java", *options, pattern, "."]
        done = subprocess.run(argv, cwd=self.root, capture_output=True, text=True, check=True)
        found = (line.removeprefix("./").split(":", 2) for line in done.stdout.split("\n")[:-1])
        return {
            (path, int(line))
            for path, line, code in found
            if not code.lstrip().startswith(("#", "*", "/"))
        }

    def files(self, pattern, *options):
        return {path for path, _ in self.sites(pattern, *options)}

    def references(self, client):
        for kind in ("rare", "common"):
            answers = {n: ask(client, "find_references", **n.target) for n in self.draw(kind)}
            plain = {name: ripgrep_seconds(self.root, name.word) for name in answers}
            flaws = {n: flaw_in_references(client, self.root, n, a) for n, a in answers.items()}
            yield Outcome(
                f"References of {len(answers)} {kind} names, median",
                statistics.median(answer.seconds for answer in answers.values()),
                "; ".join(f"{name.symbol}: {flaw}" for name, flaw in flaws.items() if flaw),
                statistics.median(plain.values()),
            )
            worst = max(answers, key=lambda name: answers[name].seconds / plain[name])
            title = f"The worst of them, `{worst.symbol}`"
            yield Outcome(title, answers[worst].seconds, flaws[worst], plain[worst])

    def paged(self, client, name, unrelated):
        """Asks for one page, and for the next after an edit of a new file that nothing uses."""
        file, plain = self.root / unrelated, ripgrep_seconds(self.root, name.word)
        line, comment = ("x = 1\n", "#") if file.suffix == ".py" else ("class Lone {}\n", "//")
        file.write_text(line)
        try:
            time.sleep(1)
            first = ask(client, "find_references", limit=100, **name.target)
            file.write_text(f"{line}{comment} A remark.\n")
            time.sleep(0.1)
            second = ask(client, "find_references", limit=100, offset=100, **name.target)
            whole = all_pages(client, "find_references", **name.target)
        finally:
            file.unlink()
        flaw = first.flaw or whole.flaw or not_listed(name.uses, whole.hits)
        yield Outcome(f"References of `{name.symbol}`", first.seconds, flaw, plain)
        totals = {answer.data.get("total") for answer in (first, second, whole)}
        is_one_list = len(totals) == 1 and first.hits + second.hits == whole.hits[:200]
        flaw = second.flaw or ("" if is_one_list else f"pages of different lists, totals {totals}")
        yield Outcome("Their second page, after an unrelated edit", second.seconds, flaw, plain)

    def subtypes(self, client, name, files):
        answer = all_pages(client, "find_implementations", **name.target)
        flaw = answer.flaw or lacking(files, (hit["path"] for hit in answer.hits))
        yield Outcome(f"Implementations of `{name.symbol}`", answer.seconds, flaw)

    def renamed(self, client, target, new_name, files):
        answer = ask(client, "rename_symbol", new_name=new_name, dry_run=True, **target)
        # A site that is left as doubtful has been seen, and the answer lists it.
        seen = [
            *answer.data.get("files", []),
            *(s["path"] for s in answer.data.get("unchanged", [])),
        ]
        title = f"Rename of `{target['symbol']}`, a dry run"
        yield Outcome(title, answer.seconds, answer.flaw or lacking(files, seen))

    def reached(self, client, symbol, files):
        answer = ask(client, "change_impact", symbol=symbol, limit=PAGE)
        callers = (caller["path"] for caller in answer.data.get("callers", []))
        title = f"`change_impact` of `{symbol}`"
        yield Outcome(title, answer.seconds, answer.flaw or lacking(files, callers))

    def unused(self, client, place, path, word):
        answer = all_pages(client, "find_dead_code", file=place)
        is_listed = (path, word) in {(hit["path"], hit["name"]) for hit in answer.hits}
        flaw = answer.flaw or ("" if is_listed else f"{word} of {path} is not listed")
        yield Outcome(f"Dead code in `{place}`", answer.seconds, flaw)

    def mapped(self, client, name, importers):
        answer = ask(client, "project_map")
        is_shown = name.path in {file["path"] for file in answer.data.get("files", [])}
        flaw = answer.flaw or ("" if is_shown else f"{name.path} is not shown")
        yield Outcome("`project_map`", answer.seconds, flaw)
        answer = ask(client, "project_map", path=name.path)
        files = (file for file in answer.data.get("files", []) if file["path"] == name.path)
        users = max((file["users"] for file in files), default=0)
        too_few = f"used by {users}, where {len(importers)} files import it"
        flaw = answer.flaw or ("" if users >= 0.95 * len(importers) else too_few)
        yield Outcome(f"`project_map` around `{name.symbol}`", answer.seconds, flaw)


def lacking(expected, found):
    missing = sorted(set(expected) - set(found))
    return (
        f"{len(missing)} of {len(expected)} files are absent, such as {missing[0]}"
        if missing
        else ""
    )


class HomeAssistant(Project):
    checks = (*Project.checks, "complexity")
    opener = Name("ReadOnlyDict", "homeassistant/util/read_only_dict.py")
    hub = Name("HomeAssistant", "homeassistant/core.py")

    @cached_property
    def corpus(self):
        return Corpus(self.root, "homeassistant")

    @cached_property
    def write_state(self):
        uses = self.sites(r"^\s*self\.async_write_ha_state\(\)$")
        return Name("Entity.async_write_ha_state", ENTITY, uses=uses)

    @cached_property
    def hub_importers(self):
        return self.files(r"^from homeassistant\.core import .*\bHomeAssistant\b")

    def draw(self, kind):
        return self.corpus.draw(kind, self.count, self.seed, [self.opener, self.write_state])

    def pages(self, client):
        return self.paged(client, self.write_state, "homeassistant/unrelated.py")

    def implementations(self, client):
        files = self.files(r"^class \w+\((\w+, )*(Sensor|Light|Switch)Entity[,)]")
        return self.subtypes(client, Name("Entity", ENTITY), files)

    def rename(self, client):
        yield from self.renamed(client, self.hub.target, "Hub9", self.hub_importers)
        files = {path for path, _ in self.write_state.uses}
        yield from self.renamed(client, self.write_state.target, "write_state9", files)

    def impact(self, client):
        symbol = "color_temperature_to_hs"
        yield from self.reached(client, symbol, self.files(rf"[ .]{symbol}\([^:]*$"))
        file = self.root / "homeassistant/added.py"
        file.write_text("x=1\n")
        try:
            answer = ask(client, "change_impact")
        finally:
            file.unlink()
        totals = answer.data.get("totals", {})
        is_right = totals.get("changed") and not totals["callers"] and not totals["tests"]
        flaw = answer.flaw or ("" if is_right else f"it should reach nothing: {totals}")
        yield Outcome("`change_impact` of a new file that nothing imports", answer.seconds, flaw)

    def dead_code(self, client):
        for place in (CLIMATE, "homeassistant/components"):
            yield from self.unused(client, place, CLIMATE, "_LOGGER")

    def map(self, client):
        return self.mapped(client, self.hub, self.hub_importers)

    def complexity(self, client):
        answer = ask(client, "calculate_complexity", file="homeassistant")
        flaw = "" if answer.data.get("functions") else answer.flaw or "no functions"
        if answer.seconds > PATIENCE_SECONDS:
            flaw = f"no answer in {PATIENCE_SECONDS} s"
        yield Outcome("Complexity of `homeassistant`, which may be partial", answer.seconds, flaw)


class Jdk(Project):
    opener = Name("Base64", "java.base/java/util/Base64.java")
    exception = Name("IOException", "java.base/java/io/IOException.java")

    @cached_property
    def classes(self):
        """Each class that a file is named after, with the lines that import it."""
        names, imports = {}, re.compile(rb"import ([\w.]+);")
        files = sorted(self.root.rglob("*.java"))
        for file in files:
            path = file.relative_to(self.root)
            # The first folder is the module's, and the rest are the package's.
            names[".".join(path.with_suffix("").parts[1:])] = Name(file.stem, path.as_posix())
        for file in files:
            for number, line in enumerate(file.read_bytes().split(b"\n"), 1):
                if (found := imports.match(line)) and (name := names.get(found[1].decode())):
                    name.uses.add((file.relative_to(self.root).as_posix(), number))
        return [name for name in names.values() if name != self.opener]

    def draw(self, kind):
        """Returns classes, which are rare or common by how many files import them."""
        low, high = (1, RARE_FILES) if kind == "rare" else (COMMON_FILES, 1e9)
        names = [name for name in self.classes if low <= len(name.uses) <= high]
        return random.Random(self.seed).sample(names, self.count)

    def pages(self, client):
        uses = self.sites(r"\.(findFirst|findAny)\(\)\.get\(\)")
        name = Name("Optional.get", "java.base/java/util/Optional.java", uses=uses)
        return self.paged(client, name, "java.base/Lone.java")

    def implementations(self, client):
        files = self.files(r"\bclass \w+.* implements Runnable\b")
        return self.subtypes(client, Name("Runnable", "java.base/java/lang/Runnable.java"), files)

    def rename(self, client):
        files = self.files(r"^import java\.io\.IOException;")
        return self.renamed(client, self.exception.target, "Failure9", files)

    def impact(self, client):
        symbol = "Objects.requireNonNullElse"
        return self.reached(client, symbol, self.files(rf"\b{symbol}\("))

    def dead_code(self, client):
        # The folder's own candidates are not known, so one is added.
        path = "java.base/java/util/Lone.java"
        (self.root / path).write_text(
            "package java.util;\npublic class Lone { private void idle9() {} }\n"
        )
        try:
            time.sleep(0.1)
            yield from self.unused(client, "java.base/java/util", path, "idle9")
        finally:
            (self.root / path).unlink()

    def map(self, client):
        return self.mapped(client, self.exception, self.files(r"^import java\.io\.IOException;"))


def show(title, outcome, peak_mb):
    """Prints one row, and returns whether it meets its targets."""
    is_slow = outcome.ripgrep is not None and outcome.seconds > outcome.ripgrep
    ratio = f"{outcome.seconds / outcome.ripgrep:.2g}" if outcome.ripgrep else ""
    cells = [
        f"{title}: {outcome.question}",
        f"**no**: {outcome.flaw}" if outcome.flaw else "yes",
        f"{outcome.seconds:.3g} s",
        f"**{ratio}**" if is_slow else ratio,
        f"**{peak_mb:,.0f} MB**" if peak_mb > LIMIT_MB else f"{peak_mb:,.0f} MB",
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return not (outcome.flaw or is_slow or peak_mb > LIMIT_MB)


def measure(title, project, only):
    """Yields whether each row meets its targets."""
    started = time.perf_counter()
    argv, quiet = [KODINE, "index"], subprocess.DEVNULL
    build = subprocess.Popen(argv, cwd=project.root, stdout=quiet)
    with Usage(build.pid) as usage:
        flaw = f"exit status {build.returncode}" if build.wait() else ""
    question = f"`kodine index`, {usage.cpu_seconds:.0f} s of CPU"
    yield show(title, Outcome(question, time.perf_counter() - started, flaw), usage.peak_mb)
    with warmed(project.root, project.opener) as client:
        for check in (check for check in project.checks if not only or check in only):
            outcomes = getattr(project, check)(client)
            while True:
                with Usage(client.process.pid) as usage:
                    outcome = next(outcomes, None)
                if outcome is None:
                    break
                yield show(title, outcome, usage.peak_mb)
        print(f"| {title}: held at the end | | | | {memory_mb(client.process.pid):,.0f} MB |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ha", type=Path, metavar="FOLDER")
    parser.add_argument("--jdk", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", choices=HomeAssistant.checks)
    parser.add_argument("--keep", type=Path, help="keep the copies and indexes here, for next time")
    parser.add_argument("--count", type=int, default=7, help="how many rare and common names")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not (options.ha or options.jdk):
        parser.error("Give --ha, --jdk or both.")
    print(f"| Question | Whole | Time | Over `rg -w`, at most 1 | Peak, at most {LIMIT_MB} MB |")
    print("|---" * 5 + "|")
    verdicts = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        scratch = (options.keep or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        isolate(scratch)
        for title, kind, folder in (("HA", HomeAssistant, options.ha), ("JDK", Jdk, options.jdk)):
            if folder:
                if not (scratch / title).exists():
                    subprocess.run(["cp", "-a", folder.resolve(), scratch / title], check=True)
                project = kind(scratch / title, options.count, options.seed)
                verdicts += measure(title, project, options.only)
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
