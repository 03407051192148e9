"""Questions about a Python project, drawn with a seed, and what a right answer must hold.

Everything here comes from Python's own parser, so that Kodine has no say in what it is asked.
"""

import ast
import random
import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, field

RARE_FILES = 5
"""A name is rare if the code of at most so many files holds it."""
COMMON_FILES = 50
"""A name is common if the code of at least so many files holds it."""
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)


@dataclass(frozen=True)
class Name:
    """A top-level function or class, or a method. Lines and columns start at 1."""

    symbol: str
    path: str
    line: int = 0
    column: int = 0
    is_class: bool = False
    uses: set = field(default_factory=set, compare=False, repr=False)
    """Some paths and lines that certainly use it."""

    @property
    def word(self):
        return self.symbol.rpartition(".")[2]

    @property
    def target(self):
        """The arguments that name it to a tool."""
        return {"symbol": self.symbol, "file": self.path}


class Corpus:
    """The names that one package declares, and where the project's code holds each word."""

    def __init__(self, root, package):
        self.mentions = defaultdict(lambda: defaultdict(list))
        """The lines of code that hold a word, by word and then by path."""
        self._importers = defaultdict(set)
        self._imported = defaultdict(set)
        self.names = []
        for file in sorted(root.rglob("*.py")):
            path, source = file.relative_to(root).as_posix(), file.read_bytes()
            try:
                with warnings.catch_warnings(action="ignore"):
                    tree = ast.parse(source)
            except SyntaxError:
                continue
            own_uses = self._read(path, tree)
            if path.startswith(f"{package}/"):
                self.names += _declared(path, tree, source.splitlines(), own_uses)
        for name in self.names:
            name.uses.update(self._imported.get((module_of(name.path), name.symbol), ()))

    def named(self, symbol):
        (name,) = (name for name in self.names if name.symbol == symbol)
        return name

    def draw(self, kind, count, seed, besides=()):
        """Returns `rare`, `common` or `any` names with known uses, no two with the same word."""
        low, high = {"rare": (0, RARE_FILES), "common": (COMMON_FILES, 1e9), "any": (0, 1e9)}[kind]
        taken, by_word = {name.word for name in besides}, defaultdict(list)
        for name in self.names:
            if name.uses and name.word not in taken and low <= self.spread(name) <= high:
                by_word[name.word].append(name)
        dice = random.Random(f"{kind} {seed}")
        return [dice.choice(by_word[word]) for word in dice.sample(sorted(by_word), count)]

    def spread(self, name):
        return len(self.mentions[name.word])

    def most_imported(self):
        """Returns the files that declare names, by how many files import them or their classes."""
        weights, declared = Counter(), Counter(name.word for name in self.names)
        for name in self.names:
            # Most users of a class get it from a package that exports it again.
            users = self.spread(name) if name.is_class and declared[name.word] == 1 else 0
            importers = len(self._importers[module_of(name.path)])
            weights[name.path] = max(weights[name.path], users, importers)
        return [path for path, _ in weights.most_common()]

    def _read(self, path, tree):
        """Records a file's words and imports, and returns the uses of names that it binds once."""
        loads, bindings, imports = defaultdict(set), Counter(), []
        for node in ast.walk(tree):
            match node:
                case ast.Name(id=word):
                    self.mentions[word][path].append(node.lineno)
                    if isinstance(node.ctx, ast.Load):
                        loads[word].add((path, node.lineno))
                    else:
                        bindings[word] += 1
                case ast.Attribute(attr=word):
                    self.mentions[word][path].append(node.end_lineno)
                case ast.alias():
                    self.mentions[node.name][path].append(node.lineno)
                    bindings[node.asname or node.name.partition(".")[0]] += 1
                case ast.ImportFrom(level=0):
                    imports += [(node.module, alias) for alias in node.names]
                case ast.arg(arg=word) | ast.ExceptHandler(name=word):
                    bindings[word] += 1
                case _ if isinstance(node, DEFINITIONS):
                    bindings[node.name] += 1
        uses = {word: sites for word, sites in loads.items() if bindings[word] == 1}
        for module, alias in imports:
            self._importers[module].add(path)
            self._importers[f"{module}.{alias.name}"].add(path)
            self._imported[module, alias.name].add((path, alias.lineno))
            if not alias.asname:
                self._imported[module, alias.name].update(uses.get(alias.name, ()))
        return uses


def module_of(path):
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _declared(path, tree, lines, own_uses):
    def name_of(symbol, node, uses):
        column = lines[node.lineno - 1].index(f" {node.name}".encode(), node.col_offset + 3) + 2
        return Name(symbol, path, node.lineno, column, isinstance(node, ast.ClassDef), set(uses))

    for node in _defined_once(tree, DEFINITIONS):
        yield name_of(node.name, node, own_uses.get(node.name, ()))
        if isinstance(node, ast.ClassDef):
            on_self = _uses_on_self(path, node)
            for method in _defined_once(node, FUNCTIONS):
                yield name_of(f"{node.name}.{method.name}", method, on_self[method.name])


def _defined_once(parent, kinds):
    counts = Counter(node.name for node in parent.body if isinstance(node, DEFINITIONS))
    found = (node for node in parent.body if isinstance(node, kinds))
    return [node for node in found if counts[node.name] == 1 and not node.name.startswith("__")]


def _uses_on_self(path, owner):
    uses = defaultdict(set)
    for method in owner.body:
        nodes = list(ast.walk(method)) if isinstance(method, FUNCTIONS) else []
        # In a nested class or function, `self` may be something else.
        if sum(isinstance(node, ast.arg) and node.arg == "self" for node in nodes) == 1:
            for node in nodes:
                match node:
                    case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Load()):
                        uses[node.attr].add((path, node.end_lineno))
    return uses
