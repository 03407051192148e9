// Prints what Roslyn knows of the files given, in the form that compiler_key.py describes.
// csharp_facts.sh builds and starts it. The files see the assemblies of the runtime.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.Json;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.CSharp.Syntax;

var ids = new Dictionary<ISymbol, string>(SymbolEqualityComparer.Default);
var declared = new HashSet<string>();
var trees = args.Select(path => CSharpSyntaxTree.ParseText(File.ReadAllText(path), path: path)).ToList();
var assemblies = Directory.GetFiles(Path.GetDirectoryName(typeof(object).Assembly.Location), "*.dll");
var compilation = CSharpCompilation.Create("corpus", trees, assemblies.Select(path => MetadataReference.CreateFromFile(path)));
Print(new { oracle = "Roslyn", oracle_version = typeof(CSharpCompilation).Assembly.GetName().Version.ToString() });
foreach (var tree in trees)
{
    var model = compilation.GetSemanticModel(tree);
    foreach (var token in tree.GetRoot().DescendantTokens().Where(t => t.IsKind(SyntaxKind.IdentifierToken)))
    {
        if (token.Parent is SimpleNameSyntax name) Use(model, name);
        else if (model.GetDeclaredSymbol(token.Parent) is { } symbol) Declare(symbol, token.ValueText);
    }
    // The names in a branch of an `#if` that is not compiled stay unknown.
    foreach (var skipped in tree.GetRoot().DescendantTrivia().Where(t => t.IsKind(SyntaxKind.DisabledTextTrivia)))
        foreach (System.Text.RegularExpressions.Match word in System.Text.RegularExpressions.Regex.Matches(skipped.ToString(), @"\w+"))
            PrintUse(Location.Create(tree, new(skipped.SpanStart + word.Index, 0)), word.Value, null, "optional", []);
}

void Print(object fact) => Console.WriteLine(JsonSerializer.Serialize(fact));

string Id(ISymbol symbol)
{
    symbol = ((symbol as IMethodSymbol)?.ReducedFrom ?? symbol).OriginalDefinition;
    ids.TryAdd(symbol, ids.Count.ToString());
    return ids[symbol];
}

object[] Spot(Location place)
{
    var start = place.GetLineSpan().StartLinePosition;
    var before = place.SourceTree.GetText().Lines[start.Line].ToString()[..start.Character];
    return [place.SourceTree.FilePath, start.Line + 1, before.EnumerateRunes().Count() + 1];
}

IEnumerable<ISymbol> Above(ISymbol symbol)
{
    if (symbol is INamedTypeSymbol type) return type.Interfaces.Append(type.BaseType).OfType<ISymbol>();
    ISymbol overridden = (symbol as IMethodSymbol)?.OverriddenMethod ?? (ISymbol)(symbol as IPropertySymbol)?.OverriddenProperty;
    var served = (symbol.ContainingType?.AllInterfaces ?? []).SelectMany(face => face.GetMembers()).Where(
        member => SymbolEqualityComparer.Default.Equals(symbol.ContainingType.FindImplementationForInterfaceMember(member), symbol));
    return served.Append(overridden).OfType<ISymbol>();
}

void Declare(ISymbol symbol, string name)
{
    var kind = symbol switch
    {
        INamedTypeSymbol => "type",
        IMethodSymbol { MethodKind: MethodKind.Constructor or MethodKind.StaticConstructor or MethodKind.Destructor } => "constructor",
        IMethodSymbol { MethodKind: MethodKind.LocalFunction } => "local",
        IMethodSymbol => symbol.IsStatic ? "function" : "method",
        IFieldSymbol or IPropertySymbol or IEventSymbol => "field",
        _ => "local",
    };
    var minor = kind == "type" ? ((INamedTypeSymbol)symbol).TypeKind == TypeKind.Interface : symbol.IsAbstract;
    var spots = symbol.Locations.Where(place => place.IsInSource).Select(Spot).ToList();
    if (spots.Count > 0 && declared.Add(Id(symbol)))
        Print(new { id = Id(symbol), kind, name, spots, above = Above(symbol).Select(Id), minor });
}

void Use(SemanticModel model, SimpleNameSyntax name)
{
    var symbol = model.GetSymbolInfo(name).Symbol;
    if (name.IsVar || symbol is INamespaceSymbol) return;
    var isLast = name.Parent is MemberAccessExpressionSyntax or MemberBindingExpressionSyntax or QualifiedNameSyntax && name.Parent.Span.End == name.Span.End;
    var holder = (isLast ? name.Parent : name).Parent;
    List<ISymbol> targets = symbol is null ? null : [symbol];
    var role = holder is InvocationExpressionSyntax ? "call" : "use";
    if (symbol is IMethodSymbol { MethodKind: MethodKind.Constructor }) targets.Add(symbol.ContainingType);
    if (holder is ObjectCreationExpressionSyntax && targets is not null)
    {
        var made = model.GetSymbolInfo(holder);
        targets.AddRange(made.Symbol is null ? made.CandidateSymbols : [made.Symbol]);
        role = "call";
    }
    if (name.FirstAncestorOrSelf<UsingDirectiveSyntax>() is not null) role = "optional";
    var functions = name.Ancestors().Where(node => node is BaseMethodDeclarationSyntax or LocalFunctionStatementSyntax);
    var around = functions.Select(node => Id(model.GetDeclaredSymbol(node))).ToList();
    PrintUse(name.Identifier.GetLocation(), name.Identifier.ValueText, targets?.Select(Id), role, around);
}

void PrintUse(Location place, string name, IEnumerable<string> targets, string role, List<string> around) =>
    Print(new { spot = Spot(place), name, targets, role, within = around.FirstOrDefault(), around });
