// Prints what Vue's language tools know of the files given, as compiler_key.py describes.
// The first argument is the application's tsconfig. NODE_PATH must lead to typescript@5.6,
// @vue/language-core@2.2.12 and @volar/typescript@2.4.15.
// Those tools turn each component into TypeScript. Only what maps back to a file is printed.
const path = require("path");
const ts = require("typescript");
const vue = require("@vue/language-core");
const { proxyCreateProgram } = require("@volar/typescript");

const [configFile, ...files] = process.argv.slice(2);
const config = vue.createParsedCommandLine(ts, ts.sys, path.resolve(configFile));
const options = { ...config.options, composite: false, noEmit: true, allowNonTsExtensions: true };
let language;
const createProgram = proxyCreateProgram(ts, ts.createProgram, () => ({
  languagePlugins: [vue.createVueLanguagePlugin(ts, options, config.vueOptions, (name) => name)],
  setup: (made) => (language = made),
}));
const rootNames = [...files.map((file) => path.resolve(file)), ...config.fileNames.filter((file) => file.endsWith(".d.ts"))];
const host = ts.createCompilerHost(options);
// Older projects add their global components to a module in which today's tools do not look.
host.readFile = (file) => {
  const text = ts.sys.readFile(file);
  return file.includes("node_modules") ? text : text?.replace(/(declare module .)@vue\/runtime-core/, "$1vue");
};
const program = createProgram({ rootNames, options, host });
const checker = program.getTypeChecker();
const originals = new Map(files.map((file) => [program.getSourceFile(path.resolve(file)), original(file)]));
const symbols = new Map();
const uses = new Map();

// A file's own text, and for a component the stretches of generated code that come from it.
function original(file) {
  const script = language.scripts.get(path.resolve(file));
  const text = script.snapshot.getText(0, script.snapshot.getLength());
  const lines = ts.createSourceMapSource(file, text);
  if (!script.generated) return { file, text, lines };
  const { code } = script.generated.languagePlugin.typescript.getServiceScript(script.generated.root);
  const stretches = code.mappings
    .filter((mapping) => mapping.data.navigation)
    .flatMap(({ sourceOffsets, generatedOffsets, lengths }) =>
      // The compiler is given the generated code after a blank copy of the file.
      lengths.map((length, at) => ({ from: sourceOffsets[at], to: generatedOffsets[at] + text.length, length })),
    );
  return { file, text, lines, stretches };
}

// Where a node starts in the file as it is written, or undefined if it is only generated.
function spot(node) {
  const own = originals.get(node.getSourceFile());
  let start = node.getStart();
  if (own?.stretches) {
    const stretch = own.stretches.find(({ to, length }) => to <= start && start < to + length);
    start = stretch && stretch.from + start - stretch.to;
  }
  if (!own || start === undefined) return undefined;
  const { line, character } = ts.getLineAndCharacterOfPosition(own.lines, start);
  return [own.file, line + 1, [...own.text.slice(start - character, start)].length + 1];
}

const nameOf = (node) => ts.getNameOfDeclaration(node) ?? node;
const isLambda = (node) => node && (ts.isArrowFunction(node) || ts.isFunctionExpression(node));
const isType = (node) => ts.isClassLike(node) || ts.isInterfaceDeclaration(node);
const isAttribute = (node) => ts.isObjectLiteralExpression(node.parent) && !spot(node.parent);
const isDefault = (node) => ts.isObjectLiteralExpression(node.parent) && node.parent.parent.expression?.text === "withDefaults";

function kindOf(node) {
  if (isType(node) || ts.isTypeAliasDeclaration(node) || ts.isEnumDeclaration(node)) return "type";
  if (ts.isConstructorDeclaration(node)) return "constructor";
  if (ts.isFunctionDeclaration(node)) return "function";
  if (ts.isObjectLiteralExpression(node.parent)) {
    return /^(defineProps\(|props:)/.test(node.parent.parent.getText()) ? "field" : "local";
  }
  if (ts.isMethodDeclaration(node) || ts.isMethodSignature(node)) return "method";
  if (ts.isClassElement(node) || ts.isTypeElement(node) || ts.isEnumMember(node)) return "field";
  if (!ts.isVariableDeclaration(node) || !ts.isVariableStatement(node.parent.parent)) return "local";
  // The top level of `<script setup>` may end up inside a generated function.
  const holder = node.parent.parent.parent;
  if (!ts.isSourceFile(holder) && spot(holder)) return "local";
  return isLambda(node.initializer) && !node.type ? "function" : "variable";
}

function followed(symbol) {
  return symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

// The members that a key or an attribute fills. Inference can make a key its own context.
function filled(entry) {
  const call = entry.parent.parent;
  if (isDefault(entry)) return [checker.getTypeAtLocation(call.arguments[0]).getProperty(entry.name.text)];
  const wanted = checker.getContextualType(entry.parent)?.getNonNullableType();
  const members = wanted ? ts.getPropertySymbolsFromContextualType(entry, checker, wanted, false) : [];
  return members.filter((member) => !member.declarations?.includes(entry));
}

function above(node) {
  if (ts.isObjectLiteralExpression(node.parent)) return node.name ? filled(node) : [];
  const owner = isType(node) ? node : node.parent;
  const written = (owner.heritageClauses ?? []).flatMap((clause) => clause.types);
  if (owner === node) return written.map((base) => checker.getSymbolAtLocation(base.expression));
  return written.map((base) => node.name && checker.getTypeAtLocation(base).getProperty(node.name.getText()));
}

function ids(symbol) {
  const declarations = followed(symbol)?.declarations ?? [];
  return [...new Set(declarations.flatMap(idsOfDeclaration))];
}

function idsOfDeclaration(node) {
  const source = node.getSourceFile();
  const isComponent = originals.get(source)?.stretches;
  if (ts.isSourceFile(node)) return [];
  // The types of `withDefaults` make a prop out of its default, but there is only the one prop.
  if (isDefault(node)) return filled(node).flatMap(ids);
  if (ts.isExportAssignment(node) && isComponent) return [declareComponent(source)];
  // A list of global components has entries such as `Card: typeof import("./Card.vue")["default"]`.
  const listed = ts.isPropertySignature(node) && node.type?.objectType;
  if (listed && ts.isImportTypeNode(listed) && node.type.indexType.literal?.text === "default") {
    return ids(checker.getSymbolAtLocation(listed.argument.literal)?.exports?.get("default"));
  }
  if (spot(nameOf(node))) return ts.isPropertyAssignment(node) && isAttribute(node) ? [] : [declare(node)];
  // A generated `name: name as typeof name` hands a variable to the template.
  const handed = isComponent && ts.isPropertyAssignment(node) && node.initializer.expression;
  return handed && ts.isIdentifier(handed) ? ids(checker.getSymbolAtLocation(handed)) : [];
}

// A component has no name of its own in its file, so only definitions lead to it.
function declareComponent(source) {
  const place = [originals.get(source).file, 1, 1];
  const id = place.join(":");
  symbols.set(id, { id, kind: "component", name: "", spots: [place], above: [], minor: true });
  return id;
}

function declare(declaration) {
  const all = (declaration.symbol?.declarations ?? [declaration]).filter((node) => spot(nameOf(node)));
  const [first] = all;
  const id = spot(nameOf(first)).join(":");
  if (!symbols.has(id)) {
    const name = ts.isMemberName(nameOf(first)) ? nameOf(first).text : "";
    const minor = !ts.isClassDeclaration(first) && !ts.isClassDeclaration(first.parent);
    const fact = { id, kind: kindOf(first), name, spots: all.map((node) => spot(nameOf(node))), minor };
    symbols.set(id, fact);
    fact.above = all.flatMap(above).flatMap(ids);
  }
  return id;
}

// The generated code merges a variable of `<script setup>` with a prop of its name. In what Vue's
// compiler makes of a template, the variable hides the prop.
function setUp(node) {
  const source = node.getSourceFile();
  if (node.parent.expression?.text !== "__VLS_ctx" || !/<script[^>]* setup/.test(originals.get(source).text)) return undefined;
  const variable = checker.resolveName(node.text, node, ts.SymbolFlags.Value, true);
  return variable?.declarations?.some((each) => each.getSourceFile() === source && spot(each)) ? variable : undefined;
}

function use(node, around) {
  const parent = node.parent;
  let meant = [setUp(node) ?? checker.getSymbolAtLocation(node)];
  let role = "use";
  const isPassedOn = (n) => ts.isImportDeclaration(n) || ts.isExportDeclaration(n);
  if (ts.isShorthandPropertyAssignment(parent) && parent.name === node) {
    if (!filled(parent).length) record(node, [], "optional", around);
    meant = [checker.getShorthandAssignmentValueSymbol(parent), ...filled(parent)];
  } else if (ts.isBindingElement(parent) && ts.isObjectBindingPattern(parent.parent) && (parent.propertyName ?? parent.name) === node) {
    meant = [checker.getTypeAtLocation(parent.parent).getNonNullableType().getProperty(node.text)];
  } else if (ts.findAncestor(node, isPassedOn) || ts.isExportAssignment(parent)) {
    role = "optional";
  } else if (parent.name === node && parent.symbol && !ts.isPropertyAccessExpression(parent)) {
    if (!isAttribute(parent)) declare(parent);
    if (ts.isObjectLiteralExpression(parent.parent)) record(node, filled(parent), role, around);
    return;
  }
  const callee = ts.isPropertyAccessExpression(parent) && parent.name === node ? parent : node;
  if (role === "use" && ts.isCallOrNewExpression(callee.parent) && callee.parent.expression === callee) {
    role = "call";
    const signature = checker.getResolvedSignature(callee.parent)?.declaration;
    if (signature && ts.isConstructorDeclaration(signature)) meant.push(signature.symbol);
  }
  record(node, meant, role, around);
}

// One name of a template may be generated several times, and then means all that those do.
function record(node, meant, role, around) {
  const known = meant.map(followed).filter((symbol) => symbol?.declarations?.length);
  const place = spot(node);
  const key = `${place} ${role === "optional"}`;
  const fact = uses.get(key) ?? { spot: place, name: node.text, targets: null, role, within: around.at(-1) ?? null, around };
  if (known.length) fact.targets = [...new Set([...(fact.targets ?? []), ...known.flatMap(ids)])];
  uses.set(key, fact);
}

function visit(node, around) {
  if (ts.isMemberName(node) && spot(node)) use(node, around);
  const isKey = ts.isStringLiteral(node) && (ts.isElementAccessExpression(node.parent) || ts.isLiteralTypeNode(node.parent));
  if (isKey && spot(node)) record(node, [checker.getSymbolAtLocation(node)], "optional", around);
  // End tags and template refs are generated as types in comments.
  if (ts.isEmptyStatement(node)) node.jsDoc?.forEach((comment) => visit(comment, around));
  const isNamed = ts.isFunctionLike(node) && (node.name || ts.isConstructorDeclaration(node));
  const holdsLambda = ts.isVariableDeclaration(node) && isLambda(node.initializer);
  const opens = (isNamed || holdsLambda) && node.symbol && spot(nameOf(node));
  const inner = opens ? [...around, declare(node)] : around;
  ts.forEachChild(node, (child) => visit(child, inner));
}

for (const source of originals.keys()) visit(source, []);
const version = require("@vue/language-core/package.json").version;
const credit = { oracle: "Vue language tools", oracle_version: `${version} with TypeScript ${ts.version}` };
for (const fact of [credit, ...symbols.values(), ...uses.values()]) console.log(JSON.stringify(fact));
