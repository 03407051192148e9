// Prints what the TypeScript compiler knows of the files given, as compiler_key.py describes.
// With `--project FOLDER` first, they are an application's. That folder's own compiler and settings
// are then used, JavaScript is checked too, and keys and JSX attributes are expected references.
const path = require("path");

const given = process.argv.slice(2);
const project = given[0] === "--project" ? path.resolve(given[1]) : null;
const files = given.slice(project ? 2 : 0);
const ts = require(project ? require.resolve("typescript", { paths: [project] }) : "typescript");
const keyRole = project ? "use" : "optional";
const libraryOptions = {
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  allowImportingTsExtensions: true,
  strict: true,
  noEmit: true,
  types: [],
};
const program = ts.createProgram(files, project ? applicationOptions() : libraryOptions);
const checker = program.getTypeChecker();
const paths = new Map(files.map((file) => [program.getSourceFile(file), file]));
const printed = new Set();
const print = (fact) => console.log(JSON.stringify(fact));
const isMember = (node) => ts.isClassElement(node) || ts.isTypeElement(node) || isParameterField(node);
const isParameterField = (node) => ts.isParameterPropertyDeclaration(node, node.parent);
const isType = (node) => ts.isClassLike(node) || ts.isInterfaceDeclaration(node);
const isLambda = (node) => node && (ts.isArrowFunction(node) || ts.isFunctionExpression(node));

function applicationOptions() {
  const checked = { allowJs: true, checkJs: true, noEmit: true };
  if (files.every((file) => /\.[cm]?js$/.test(file))) {
    return { ...checked, target: ts.ScriptTarget.ESNext, module: ts.ModuleKind.Node16 };
  }
  const { config } = ts.readConfigFile(path.join(project, "tsconfig.json"), ts.sys.readFile);
  const file = path.join(project, "tsconfig.json");
  return { ...ts.parseJsonConfigFileContent(config, ts.sys, project, {}, file).options, ...checked };
}

function nameOf(declaration) {
  return ts.getNameOfDeclaration(declaration) ?? declaration;
}

// The members that a key or a JSX attribute fills. Inference can make a key its own context.
function filled(entry) {
  if (!project) return above(entry);
  const wanted = checker.getContextualType(entry.parent)?.getNonNullableType();
  const members = wanted ? ts.getPropertySymbolsFromContextualType(entry, checker, wanted, false) : [];
  return members.filter((member) => !member.declarations?.includes(entry));
}

function spot(node) {
  const source = node.getSourceFile();
  const start = node.getStart();
  const { line, character } = source.getLineAndCharacterOfPosition(start);
  return [paths.get(source), line + 1, [...source.text.slice(start - character, start)].length + 1];
}

function kindOf(node) {
  if (isType(node) || ts.isTypeAliasDeclaration(node) || ts.isEnumDeclaration(node)) return "type";
  if (ts.isConstructorDeclaration(node)) return "constructor";
  if (ts.isFunctionDeclaration(node)) return "function";
  if (ts.isMethodDeclaration(node) || ts.isMethodSignature(node)) {
    return ts.isObjectLiteralExpression(node.parent) ? "local" : "method";
  }
  if (isMember(node) || ts.isEnumMember(node) || ts.isJSDocPropertyTag(node)) return "field";
  if (ts.isBinaryExpression(node) || ts.isPropertyAccessExpression(node)) return "field";
  if (ts.isVariableDeclaration(node) && node.parent.parent.parent === node.getSourceFile()) {
    return isLambda(node.initializer) && !node.type ? "function" : "variable";
  }
  return "local";
}

function bases(type) {
  const written = (type.heritageClauses ?? []).flatMap((clause) => clause.types);
  return written.map((base) => followed(checker.getSymbolAtLocation(base.expression))).filter(Boolean);
}

function above(node) {
  if (isType(node)) return bases(node);
  const owner = isParameterField(node) ? node.parent.parent : node.parent;
  if (!node.name) return [];
  let types = [];
  if (ts.isObjectLiteralExpression(owner)) types = [checker.getContextualType(owner)];
  else if (isMember(node) && isType(owner)) {
    types = (owner.heritageClauses ?? []).flatMap((c) => c.types).map((t) => checker.getTypeAtLocation(t));
  }
  const options = types.filter(Boolean).flatMap((type) => (type.isUnion() ? type.types : [type]));
  return options.map((type) => type.getProperty(node.name.getText())).filter(Boolean);
}

function followed(symbol) {
  const named = exportedName(symbol) ?? symbol;
  return named && named.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(named) : named;
}

// The compiler takes `exports.a = a` and `module.exports = { a }` for aliases of `a`. One entry that
// is no shorthand makes it take all the entries for new symbols, though they export the same thing.
function exportedName(symbol) {
  const entry = symbol?.valueDeclaration;
  if (!entry || !ts.isObjectLiteralExpression(entry.parent ?? entry)) return undefined;
  const holder = entry.parent.parent;
  if (!ts.isBinaryExpression(holder) || holder.left.getText() !== "module.exports") return undefined;
  if (ts.isShorthandPropertyAssignment(entry)) return checker.getShorthandAssignmentValueSymbol(entry);
  const isName = ts.isPropertyAssignment(entry) && ts.isIdentifier(entry.initializer);
  return isName ? checker.getSymbolAtLocation(entry.initializer) : undefined;
}

// A member of a union or a mapped type stands for the members that it was made from.
function ids(symbol) {
  const own = (symbol.declarations ?? []).filter((node) => paths.has(node.getSourceFile()));
  return [...new Set(own.filter(isDeclaration).map(declare))];
}

// The compiler also lists the `process` of `process.env.A = 1` as a declaration, which it is not.
function isDeclaration(node) {
  return !ts.isSourceFile(node) && !ts.isIdentifier(node);
}

function declare(declaration) {
  const declared = declaration.symbol?.declarations ?? [declaration];
  const all = declared.filter((node) => paths.has(node.getSourceFile()));
  const [first] = all;
  const id = spot(nameOf(first)).join(":");
  if (!printed.has(id)) {
    printed.add(id);
    const isAbstract = ts.getCombinedModifierFlags(first) & ts.ModifierFlags.Abstract;
    const isConcrete = ts.isClassDeclaration(first) || (ts.isClassDeclaration(first.parent) && !isAbstract);
    print({
      id,
      kind: kindOf(first),
      name: ts.isMemberName(nameOf(first)) ? nameOf(first).text : "",
      spots: all.map((node) => spot(nameOf(node))),
      above: all.flatMap(above).flatMap(ids),
      minor: !isConcrete,
    });
  }
  return id;
}

function use(node, around) {
  const parent = node.parent;
  let symbols = [checker.getSymbolAtLocation(node)];
  let role = "use";
  // Neither a tag's own word nor `module.exports` is the name of what the compiler resolves it to.
  if (parent.tagName === node && !ts.isJsxOpeningLikeElement(parent) && !ts.isJsxClosingElement(parent)) return;
  if (ts.isInJSFile(node) && ["module", "exports"].includes(node.text)) return;
  const isImport = ts.findAncestor(
    node,
    (n) =>
      ts.isImportDeclaration(n) ||
      ts.isExportDeclaration(n) ||
      ts.isVariableDeclarationInitializedToRequire(n) ||
      (n === parent && ts.isExportAssignment(n)),
  );
  if (ts.isShorthandPropertyAssignment(parent) && parent.name === node) {
    if (!project || !filled(parent).length) record(node, filled(parent), "optional", around);
    symbols = [checker.getShorthandAssignmentValueSymbol(parent), ...(project ? filled(parent) : [])];
  } else if (ts.isBindingElement(parent) && ts.isObjectBindingPattern(parent.parent) && (parent.propertyName ?? parent.name) === node) {
    symbols = [checker.getTypeAtLocation(parent.parent).getNonNullableType().getProperty(node.text)];
    role = isImport ? "optional" : keyRole;
  } else if (ts.isJsxAttribute(parent)) {
    return record(node, filled(parent), keyRole, around);
  } else if (isImport || node.kind === ts.SyntaxKind.SuperKeyword) {
    role = "optional";
  } else if (parent.name === node && parent.symbol && !ts.isPropertyAccessExpression(parent)) {
    declare(parent);
    if (ts.isObjectLiteralExpression(parent.parent)) record(node, filled(parent), keyRole, around);
    return;
  }
  // An assignment such as `this.size = 1` may be the member's declaration, and those are optional.
  if (symbols[0]?.declarations?.some((declaration) => nameOf(declaration) === node)) role = "optional";
  const callee = ts.isPropertyAccessExpression(parent) && parent.name === node ? parent : node;
  if (ts.isCallOrNewExpression(callee.parent) && callee.parent.expression === callee) {
    role = role === "use" ? "call" : role;
    const signature = checker.getResolvedSignature(callee.parent)?.declaration;
    if (signature && ts.isConstructorDeclaration(signature)) symbols.push(signature.symbol);
  }
  if (ts.isJsxOpeningLikeElement(callee.parent) && callee.parent.tagName === callee) role = "call";
  record(node, symbols, role, around);
}

// The compiler says what `a["size"]` and `A["size"]` name, but not the string of `Pick<A, "size">`.
function quoted(node, around) {
  const isKey = ts.isElementAccessExpression(node.parent) || ts.isLiteralTypeNode(node.parent);
  if (isKey) record(node, [checker.getSymbolAtLocation(node)], "optional", around);
}

function record(node, symbols, role, around) {
  const known = symbols.map(followed).filter((symbol) => symbol?.declarations?.length);
  const targets = known.length ? known.flatMap(ids) : null;
  print({ spot: spot(node), name: node.text ?? node.getText(), targets, role, within: around.at(-1) ?? null, around });
}

function visit(node, around) {
  if (ts.isMemberName(node) || node.kind === ts.SyntaxKind.SuperKeyword) use(node, around);
  if (ts.isStringLiteral(node)) quoted(node, around);
  if (ts.isInJSFile(node)) node.jsDoc?.forEach((comment) => visit(comment, around));
  const isNamed = ts.isFunctionLike(node) && (node.name || ts.isConstructorDeclaration(node));
  const holdsLambda = ts.isVariableDeclaration(node) && isLambda(node.initializer);
  const inner = (isNamed || holdsLambda) && node.symbol ? [...around, declare(node)] : around;
  ts.forEachChild(node, (child) => visit(child, inner));
}

print({ oracle: "TypeScript compiler API", oracle_version: ts.version });
for (const source of paths.keys()) visit(source, []);
