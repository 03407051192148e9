<?php
/**
 * Prints the symbols and uses of the given PHP files, with the types that Psalm infers.
 * compiler_key.py describes the output.
 *
 * It needs PHP 8.2 and Debian's composer, php-composer-xdebug-handler and phpunit-diff. The folder
 * $PSALM_HOME must hold checkouts of vimeo/psalm 5.26.1 as `psalm`, and of nikic/PHP-Parser 4.19.4
 * as `PHP-Parser`. None of the application's own code is run.
 */

use Composer\Autoload\ClassLoader;
use PhpParser\Node;
use PhpParser\Node\Expr;
use PhpParser\Node\Stmt;
use PhpParser\NodeTraverser;
use PhpParser\NodeVisitor\NameResolver;
use PhpParser\NodeVisitorAbstract;
use Psalm\Codebase;
use Psalm\Internal\Analyzer\ProjectAnalyzer;
use Psalm\Internal\Provider;
use Psalm\Plugin\EventHandler\AfterStatementAnalysisInterface;
use Psalm\Plugin\EventHandler\Event\AfterStatementAnalysisEvent;
use Psalm\Type\Atomic;

ini_set('memory_limit', '-1');
ini_set('display_errors', 'stderr');
error_reporting(E_ERROR);
gc_disable();
require_once 'Composer/autoload.php';
require_once 'SebastianBergmann/Diff/autoload.php';
$tools = new ClassLoader();
$tools->addPsr4('Psalm\\', getenv('PSALM_HOME') . '/psalm/src/Psalm');
$tools->addPsr4('PhpParser\\', getenv('PSALM_HOME') . '/PHP-Parser/lib/PhpParser');
$tools->register(true);
const PSALM_VERSION = '5.26.1';
const PHP_PARSER_VERSION = '4.19.4';

/** What stands before the `->` or `::` of a member, or null for any other node. */
function receiver_of(Node $node): ?Node
{
    $isMember = $node instanceof Expr\MethodCall || $node instanceof Expr\NullsafeMethodCall
        || $node instanceof Expr\PropertyFetch || $node instanceof Expr\NullsafePropertyFetch
        || $node instanceof Expr\StaticCall || $node instanceof Expr\StaticPropertyFetch
        || $node instanceof Expr\ClassConstFetch;
    return $isMember && $node->name instanceof Node\Identifier ? $node->var ?? $node->class : null;
}

/** Notes the classes that each receiver may have, while Psalm analyses a statement. */
final class Receivers extends NodeVisitorAbstract implements AfterStatementAnalysisInterface
{
    /** By file and by the offset of the member's name, a set of classes. */
    public static array $classes = [];

    private function __construct(private AfterStatementAnalysisEvent $event) {}

    public static function afterStatementAnalysis(AfterStatementAnalysisEvent $event): ?bool
    {
        $traverser = new NodeTraverser();
        $traverser->addVisitor(new self($event));
        $traverser->traverse([$event->getStmt()]);
        return null;
    }

    public function enterNode(Node $node)
    {
        if ($node instanceof Stmt && $node !== $this->event->getStmt()) {
            return NodeTraverser::DONT_TRAVERSE_CHILDREN;
        }
        $source = $this->event->getStatementsSource();
        $receiver = receiver_of($node);
        if ($receiver instanceof Expr && $type = $source->getNodeTypeProvider()->getType($receiver)) {
            $this->note($source->getFilePath(), $node->name->getStartFilePos(), $type->getAtomicTypes());
        }
        return null;
    }

    private function note(string $file, int $offset, array $types): void
    {
        foreach ($types as $type) {
            if ($type instanceof Atomic\TTemplateParam) {
                $this->note($file, $offset, $type->as->getAtomicTypes());
            } elseif ($type instanceof Atomic\TClassString && $type->as_type) {
                $this->note($file, $offset, [$type->as_type]);
            } elseif ($type instanceof Atomic\TNamedObject || $type instanceof Atomic\TLiteralClassString) {
                self::$classes[$file][$offset][$type->value] = true;
                $this->note($file, $offset, $type->extra_types ?? []);
            }
        }
    }
}

/** Finds members in Psalm's model of the classes. An id is null if it has no answer. */
final class Members
{
    public function __construct(private Codebase $codebase) {}

    public function storage(string $class): ?Psalm\Storage\ClassLikeStorage
    {
        $provider = $this->codebase->classlike_storage_provider;
        return $provider->has($class) ? $provider->get($class) : null;
    }

    /** The class, its traits, and then each of its ancestors with theirs. */
    public function lineage(string $class, int $depth = 0): array
    {
        if (!($own = $this->storage($class)) || $depth > 30) {
            return [];
        }
        $found = [strtolower($own->name) => $own];
        $parents = $own->parent_class ? [$own->parent_class] : [];
        foreach ([$own->used_traits, $parents, $own->class_implements, $own->parent_interfaces] as $bases) {
            foreach ($bases as $base) {
                $found += $this->lineage($base, $depth + 1);
            }
        }
        return $found;
    }

    /** `$member` is `name()`, `$name` or `NAME`. */
    public function id(string $class, string $member): ?string
    {
        $own = $this->storage($class);
        $declaring = $own?->declaring_method_ids[strtolower(substr($member, 0, -2))] ?? null;
        if ($declaring && str_ends_with($member, '()')) {
            return strtolower("$declaring()");
        }
        return $this->declarations($class, $member)[0] ?? null;
    }

    /** The ids of all the declarations of a member in a class and above it, nearest first. */
    public function declarations(string $class, string $member): array
    {
        $found = [];
        foreach ($this->lineage($class) as $name => $storage) {
            if (str_ends_with($member, '()')) {
                $member = strtolower($member);
                $isOwn = isset($storage->methods[substr($member, 0, -2)]);
            } elseif ($member[0] === '$') {
                $isOwn = ($storage->declaring_property_ids[substr($member, 1)] ?? '') === $storage->name;
            } else {
                $place = ($storage->constants[$member] ?? null)?->location;
                $isOwn = isset($storage->enum_cases[$member]) || ($place && $place->file_path === $storage->location?->file_path);
            }
            if ($isOwn || isset(Facts::$promised["$name::$member"])) {
                $found[] = "$name::$member";
            }
        }
        return $found;
    }
}

/** Walks one file, and prints its facts. */
final class Facts extends NodeVisitorAbstract
{
    private const PROMISE = '/@(?:property(?:-read|-write)?\s[^$\n]*\$(\w+)|method\s[^(\n]*?(\w+)\()/';
    /** The ids of the members that only doc comments declare. */
    public static array $promised = [];
    /** The classes and functions around the present node, each with its id and its variables. */
    private array $frames = [];
    private array $handled = [];
    private array $locals = [];

    public function __construct(private string $path, private string $text, private Members $members) {}

    public static function notePromises(Stmt\ClassLike $class): void
    {
        preg_match_all(self::PROMISE, $class->getDocComment()?->getText() ?? '', $tags, PREG_SET_ORDER);
        foreach ($tags as $tag) {
            $member = isset($tag[2]) ? strtolower("$tag[2]()") : '$' . $tag[1];
            self::$promised[strtolower((string) $class->namespacedName) . "::$member"] = true;
        }
    }

    public function enterNode(Node $node)
    {
        foreach ($node->getComments() as $comment) {
            $this->optionalWords($comment->getText(), $comment->getStartFilePos(), '/@.*/');
        }
        if (isset($this->handled[spl_object_id($node)])) {
            return null;
        }
        match (true) {
            $node instanceof Stmt\ClassLike => $this->enterClass($node),
            $node instanceof Node\FunctionLike => $this->enterFunction($node),
            $node instanceof Stmt\Property => $this->fields($node->props, '$'),
            $node instanceof Stmt\ClassConst => $this->fields($node->consts, ''),
            $node instanceof Stmt\EnumCase => $this->fields([$node], ''),
            $node instanceof Expr\New_, $node instanceof Node\Attribute => $this->construction($node),
            $node instanceof Expr\FuncCall, $node instanceof Expr\ConstFetch => $this->global($node),
            $node instanceof Stmt\Global_ => $this->shared($node),
            $node instanceof Expr\Variable => $this->variable($node),
            $node instanceof Node\Name\FullyQualified => $this->use($node, [strtolower("$node")], 'use'),
            $node instanceof Stmt\UseUse, $node instanceof Stmt\TraitUseAdaptation => $this->optional($node, '/.+/'),
            $node instanceof Node\Scalar\String_ => $this->optional($node, '/^\S+$/'),
            receiver_of($node) !== null => $this->member($node),
            default => null,
        };
        return null;
    }

    public function leaveNode(Node $node)
    {
        if ($node instanceof Stmt\ClassLike || $node instanceof Node\FunctionLike) {
            array_pop($this->frames);
        }
        return null;
    }

    public function afterTraverse(array $nodes)
    {
        foreach ($this->locals as $id => [$name, $spots]) {
            emit(['id' => $id, 'kind' => 'local', 'name' => $name, 'spots' => $spots, 'above' => [], 'minor' => false]);
        }
        return null;
    }

    private function enterClass(Stmt\ClassLike $node): void
    {
        $id = $node->name ? strtolower("$node->namespacedName") : "$this->path@{$node->getStartFilePos()}";
        $extended = is_array($node->extends ?? null) ? $node->extends : array_filter([$node->extends ?? null]);
        $traits = array_merge(...array_map(fn($use) => $use->traits, $node->getTraitUses()));
        $bases = array_map(fn($name) => strtolower("$name"), [...$traits, ...$extended, ...$node->implements ?? []]);
        $parent = $node instanceof Stmt\Class_ && $node->extends ? "$node->extends" : null;
        $this->frames[] = (object) ['class' => $id, 'parent' => $parent, 'bases' => $bases];
        $isMinor = !$node->name || $node instanceof Stmt\Interface_;
        $this->symbol($id, 'type', "$node->name", ($node->name ?? $node)->getStartFilePos(), $bases, $isMinor);
        $comment = $node->getDocComment();
        preg_match_all(self::PROMISE, $comment?->getText() ?? '', $tags, PREG_SET_ORDER | PREG_OFFSET_CAPTURE);
        foreach ($tags as $tag) {
            [$name, $offset] = end($tag);
            $member = isset($tag[2]) ? strtolower("$name()") : '$' . $name;
            $offset += $comment->getStartFilePos();
            $this->symbol("$id::$member", isset($tag[2]) ? 'method' : 'field', $name, $offset, $this->above($member), true);
        }
    }

    private function enterFunction(Node\FunctionLike $node): void
    {
        $outer = end($this->frames) ?: null;
        $frame = (object) ['id' => "$this->path@{$node->getStartFilePos()}", 'variables' => [], 'isNamed' => isset($node->name)];
        if ($node instanceof Stmt\ClassMethod) {
            $member = strtolower("$node->name()");
            $frame->id = "$outer->class::$member";
            $isConstructor = $member === '__construct()';
            $above = $isConstructor ? [] : $this->above($member);
            $kind = $isConstructor ? 'constructor' : 'method';
            $this->symbol($frame->id, $kind, "$node->name", $node->name->getStartFilePos(), $above, $node->stmts === null);
        } elseif ($node instanceof Stmt\Function_) {
            $frame->id = strtolower("$node->namespacedName()");
            $this->symbol($frame->id, 'function', "$node->name", $node->name->getStartFilePos());
        } elseif ($node instanceof Expr\ArrowFunction) {
            $frame->variables = $outer->variables ?? [];
        } else {
            foreach ($node->uses as $use) {
                $this->variable($use->var);
                $frame->variables[$use->var->name] = $outer->variables[$use->var->name] ?? null;
            }
        }
        foreach ($node->getParams() as $parameter) {
            $name = $parameter->var->name;
            $id = $frame->variables[$name] = $parameter->flags ? "$outer->class::\$$name" : "$frame->id\$$name";
            $above = $parameter->flags ? $this->above("\$$name") : [];
            $this->symbol($id, $parameter->flags ? 'field' : 'parameter', $name, $parameter->var->getStartFilePos() + 1, $above);
            $this->handled[spl_object_id($parameter->var)] = true;
        }
        $this->frames[] = $frame;
    }

    private function fields(array $fields, string $sigil): void
    {
        foreach ($fields as $field) {
            $member = "$sigil$field->name";
            $offset = $field->name->getStartFilePos() + strlen($sigil);
            $this->symbol("{$this->class()->class}::$member", 'field', "$field->name", $offset, $this->above($member));
        }
    }

    private function above(string $member): array
    {
        return array_merge(...array_map(fn($base) => $this->members->declarations($base, $member), $this->class()->bases));
    }

    /** Which file's variable `global` gives depends on what was included, so it has no answer. */
    private function shared(Stmt\Global_ $node): void
    {
        foreach (isset(end($this->frames)->id) ? $node->vars : [] as $variable) {
            end($this->frames)->variables[$variable->name] = null;
        }
    }

    private function variable(Expr\Variable $node): void
    {
        $frame = end($this->frames);
        $this->handled[spl_object_id($node)] = true;
        if (!is_string($name = $node->name) || preg_match('/^(this|GLOBALS|_[A-Z]+)$/', $name) || !isset($frame->id)) {
            return;
        }
        $spot = $this->spot($offset = $node->getStartFilePos() + 1);
        if (!array_key_exists($name, $frame->variables)) {
            $this->locals[$frame->variables[$name] = "$frame->id\$$name"] = [$name, [$spot]];
        } elseif ($frame->variables[$name] !== null) {
            $this->useAt($offset, $name, [$frame->variables[$name]], 'use');
        }
    }

    private function member(Expr $node): void
    {
        $receiver = receiver_of($node);
        $name = "$node->name";
        $isCall = $node instanceof Expr\CallLike;
        $member = $isCall ? "$name()" : ($node instanceof Expr\ClassConstFetch ? $name : "\$$name");
        $offset = $node->name->getStartFilePos();
        $inferred = array_keys(Receivers::$classes[realpath($this->path)][$offset] ?? []);
        $classes = $receiver instanceof Node\Name ? [$this->className($receiver)] : $inferred;
        $ids = array_map(fn($class) => $this->members->id($class, $member), $classes);
        $targets = array_values(array_unique(array_filter($ids))) ?: null;
        $offset += (int) ($node instanceof Expr\StaticPropertyFetch);
        $this->useAt($offset, $name, $targets, $isCall && !$node->isFirstClassCallable() ? 'call' : 'use');
        if (in_array(null, $ids, true) || !$ids) {
            // Psalm has no answer, and `__call` or `__get` may lead to a name made from this one.
            $camel = str_replace('_', '', ucwords($name, '_'));
            foreach ([$name, "scope$camel", "get{$camel}Attribute", "set{$camel}Attribute"] as $made) {
                $this->useAt($offset, $made, null, 'optional');
            }
        }
        $this->arguments($isCall ? $node->args : [], $targets);
    }

    private function construction(Node $node): void
    {
        $named = $node instanceof Node\Attribute ? $node->name : $node->class;
        $constructor = $named instanceof Node\Name ? $this->members->id($this->className($named), '__construct()') : null;
        if ($named instanceof Node\Name) {
            $targets = array_values(array_filter([strtolower($this->className($named)), $constructor]));
            $this->use($named, $targets, $named->isSpecialClassName() ? 'optional' : 'call');
        }
        $this->arguments($node->args, $constructor ? [$constructor] : null);
    }

    private function global(Expr $node): void
    {
        if (!$node->name instanceof Node\Name) {
            return;
        }
        // Of a name that falls back on the global one, at most one of the two is a symbol.
        $names = array_filter([$node->name->getAttribute('namespacedName'), $node->name]);
        $isCall = $node instanceof Expr\FuncCall;
        $targets = array_values(array_map(fn($name) => strtolower("$name()"), $names));
        $this->use($node->name, $isCall ? $targets : null, $isCall ? 'call' : 'use');
        $this->arguments($isCall ? $node->args : [], $targets);
    }

    private function arguments(array $arguments, ?array $functions): void
    {
        foreach ($arguments as $argument) {
            if ($name = $argument->name ?? null) {
                $ids = [];
                foreach ($functions ?? [] as $function) {
                    [$class, $method] = explode('::', $function) + [1 => ''];
                    $parameters = $this->members->storage($class)?->methods[substr($method, 0, -2)]?->params ?? [];
                    $isPromoted = array_filter($parameters, fn($p) => $p->name === "$name" && $p->promoted_property);
                    $ids[] = $isPromoted ? "$class::\$$name" : "$function\$$name";
                }
                $this->useAt($name->getStartFilePos(), "$name", $ids ?: null, 'use');
            }
        }
    }

    private function class(): ?object
    {
        return current(array_filter(array_reverse($this->frames), fn($frame) => isset($frame->class))) ?: null;
    }

    private function className(Node\Name $name): string
    {
        $own = $name->toLowerString() === 'parent' ? $this->class()?->parent : $this->class()?->class;
        return $name->isSpecialClassName() ? $own ?? '?' : "$name";
    }

    private function use(Node\Name $name, ?array $targets, string $role): void
    {
        $this->handled[spl_object_id($name)] = true;
        $written = substr($this->text, $name->getStartFilePos(), $name->getEndFilePos() + 1 - $name->getStartFilePos());
        $last = substr(strrchr("\\$written", '\\'), 1);
        $this->useAt($name->getEndFilePos() + 1 - strlen($last), $last, $targets, $role);
    }

    private function useAt(int $offset, string $name, ?array $targets, string $role): void
    {
        $around = array_column(array_filter($this->frames, fn($frame) => $frame->isNamed ?? false), 'id');
        $place = ['within' => end($around) ?: null, 'around' => $around];
        emit(['spot' => $this->spot($offset), 'name' => $name, 'targets' => $targets, 'role' => $role] + $place);
    }

    private function optional(Node $node, string $pattern): void
    {
        $start = $node->getStartFilePos();
        $this->optionalWords(substr($this->text, $start, $node->getEndFilePos() + 1 - $start), $start, $pattern);
    }

    /** The words inside the matches of a pattern may be references, and need not be. */
    private function optionalWords(string $text, int $start, string $pattern): void
    {
        preg_match_all($pattern, $text, $matches, PREG_OFFSET_CAPTURE);
        foreach ($matches[0] as [$match, $at]) {
            preg_match_all('/[A-Za-z_]\w*/', $match, $words, PREG_OFFSET_CAPTURE);
            foreach ($words[0] as [$word, $offset]) {
                $this->useAt($start + $at + $offset, $word, null, 'optional');
            }
        }
    }

    private function symbol(string $id, string $kind, string $name, int $offset, array $above = [], bool $minor = false): void
    {
        emit(compact('id', 'kind', 'name', 'above', 'minor') + ['spots' => [$this->spot($offset)]]);
    }

    private function spot(int $offset): array
    {
        $before = substr($this->text, 0, $offset);
        return [$this->path, substr_count($before, "\n") + 1, mb_strlen(strrchr("\n$before", "\n"))];
    }
}

function emit(array $fact): void
{
    $GLOBALS['facts'][] = $fact;
}

/** Of a name that is declared twice, nobody can tell which is meant, so its uses have no answer. */
function print_facts(array $facts): void
{
    $repeated = array_filter(array_count_values(array_column($facts, 'id')), fn($count) => $count > 1);
    foreach ($facts as $fact) {
        if (array_intersect_key(array_flip($fact['targets'] ?? []), $repeated)) {
            $fact['targets'] = null;
        }
        if (!isset($repeated[$fact['id'] ?? ''])) {
            echo json_encode($fact, JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES), "\n";
        }
    }
}

/** Analyses the files, and finds other classes by the tables that Composer has written. */
function analyse(array $files): Codebase
{
    $listed = implode(array_map(fn($file) => '<file name="' . htmlspecialchars($file) . '"/>', $files));
    $settings = 'errorLevel="8" findUnusedCode="false" findUnusedBaselineEntry="false" cacheDirectory="' . sys_get_temp_dir() . '/psalm-oracle"'
        . ' usePhpDocPropertiesWithoutMagicCall="true" usePhpDocMethodsWithoutMagicCall="true"';
    $config = Psalm\Config::loadFromXML(getcwd() . '/', "<psalm $settings><projectFiles>$listed</projectFiles></psalm>");
    if (is_file('vendor/composer/autoload_psr4.php')) {
        $loader = new ClassLoader();
        foreach (require './vendor/composer/autoload_psr4.php' as $prefix => $folders) {
            $loader->setPsr4($prefix, $folders);
        }
        foreach (require './vendor/composer/autoload_namespaces.php' as $prefix => $folders) {
            $loader->set($prefix, $folders);
        }
        $loader->addClassMap(require './vendor/composer/autoload_classmap.php');
        $config->setComposerClassLoader($loader);
    }
    $config->setIncludeCollector(new Psalm\Internal\IncludeCollector());
    $config->eventDispatcher->registerClass(Receivers::class);
    $analyzer = new ProjectAnalyzer($config, new Provider\Providers(new Provider\FileProvider()), new Psalm\Report\ReportOptions());
    $analyzer->setPhpVersion('8.2', 'cli');
    ob_start();
    $analyzer->check(getcwd() . '/');
    ob_end_clean();
    return $analyzer->getCodebase();
}

$files = array_slice($argv, 1);
$members = new Members(analyse($files));
emit(['oracle' => 'Psalm', 'oracle_version' => PSALM_VERSION]);
$lexer = new PhpParser\Lexer\Emulative(['usedAttributes' => ['comments', 'startFilePos', 'endFilePos']]);
$parser = new PhpParser\Parser\Php7($lexer);
$trees = [];
foreach ($files as $file) {
    $naming = new NodeTraverser();
    $naming->addVisitor(new NameResolver());
    $trees[$file] = $naming->traverse($parser->parse(file_get_contents($file)));
    array_map(Facts::notePromises(...), (new PhpParser\NodeFinder())->findInstanceOf($trees[$file], Stmt\ClassLike::class));
}
foreach ($trees as $file => $tree) {
    $walk = new NodeTraverser();
    $walk->addVisitor(new Facts($file, file_get_contents($file), $members));
    $walk->traverse($tree);
}
print_facts($facts);
