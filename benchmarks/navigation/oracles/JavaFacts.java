import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.regex.*;
import java.util.stream.Collectors;
import javax.lang.model.element.*;
import javax.lang.model.type.*;
import javax.tools.*;

/** Prints what javac knows of the files given, in the form that compiler_key.py describes. */
public class JavaFacts extends TreePathScanner<Void, Void> {
    private final JavacTask task;
    private final Trees trees;
    private final Map<Element, String> ids = new HashMap<>();
    private final Deque<Element> methods = new ArrayDeque<>();
    private CompilationUnitTree unit;
    private String text;
    private boolean inImport;

    JavaFacts(JavacTask task) {
        this.task = task;
        this.trees = Trees.instance(task);
    }

    public static void main(String[] files) throws Exception {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        var manager = javac.getStandardFileManager(null, null, StandardCharsets.UTF_8);
        // A library's own dependencies are absent, so errors must not end the analysis.
        var options = List.of("-proc:none", "--should-stop=ifError=FLOW");
        var sources = Arrays.stream(files).filter(f -> !f.endsWith("module-info.java")).toList();
        var task = (JavacTask) javac.getTask(
                null, manager, error -> {}, options, null, manager.getJavaFileObjectsFromStrings(sources));
        var units = task.parse();
        task.analyze();
        print("{'oracle':'javac Tree API','oracle_version':'%s'}", System.getProperty("java.version"));
        var facts = new JavaFacts(task);
        for (var unit : units) {
            facts.unit = unit;
            facts.text = unit.getSourceFile().getCharContent(true).toString();
            facts.scan(unit, null);
        }
    }

    @Override
    public Void visitImport(ImportTree node, Void none) {
        inImport = true;
        super.visitImport(node, none);
        inImport = false;
        return null;
    }

    @Override
    public Void visitClass(ClassTree node, Void none) {
        if (element() instanceof TypeElement type) {
            String name = node.getSimpleName().toString();
            int at = name.isEmpty()
                    ? start(((NewClassTree) getCurrentPath().getParentPath().getLeaf()).getIdentifier())
                    : find(name, Math.max(start(node), end(node.getModifiers())));
            boolean minor = name.isEmpty() || type.getKind().isInterface();
            declare(type, "type", name, at < 0 ? start(node) : at, bases(type), minor);
        }
        return super.visitClass(node, none);
    }

    @Override
    public Void visitMethod(MethodTree node, Void none) {
        if (!(element() instanceof ExecutableElement method) || end(node) < 0) return null;
        var owner = (TypeElement) method.getEnclosingElement();
        boolean constructs = method.getKind() == ElementKind.CONSTRUCTOR;
        String name = (constructs ? owner : method).getSimpleName().toString();
        var above = new ArrayList<Element>();
        var lineage = new ArrayList<>(bases(owner));
        for (int i = 0; i < lineage.size(); i++) {
            lineage.addAll(bases(lineage.get(i)));
            for (Element other : lineage.get(i).getEnclosedElements())
                if (other instanceof ExecutableElement base && task.getElements().overrides(method, base, owner))
                    above.add(base);
        }
        int from = Math.max(start(node), end(constructs ? node.getModifiers() : node.getReturnType()));
        String kind = constructs ? "constructor" : method.getModifiers().contains(Modifier.STATIC) ? "function" : "method";
        declare(method, kind, name, find(name, from), above, node.getBody() == null);
        methods.push(method);
        super.visitMethod(node, none);
        methods.pop();
        return null;
    }

    @Override
    public Void visitVariable(VariableTree node, Void none) {
        if (element() != null) {
            String name = node.getName().toString();
            int at = find(name, Math.max(start(node), end(node.getType())));
            if (at < 0 || at > end(node)) at = find(name, start(node));
            declare(element(), element().getKind().isField() ? "field" : "local", name, at, List.of(), false);
        }
        return super.visitVariable(node, none);
    }

    @Override
    public Void visitIdentifier(IdentifierTree node, Void none) {
        use(node, node.getName().toString());
        return null;
    }

    @Override
    public Void visitMemberSelect(MemberSelectTree node, Void none) {
        use(node, node.getIdentifier().toString());
        return super.visitMemberSelect(node, none);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree node, Void none) {
        use(node, node.getMode() == MemberReferenceTree.ReferenceMode.NEW ? "new" : node.getName().toString());
        return super.visitMemberReference(node, none);
    }

    private void use(Tree node, String name) {
        int at = end(node) - name.length();
        // Javac adds nodes of its own, which have no text.
        if (end(node) < 0 || !text.startsWith(name, at)) return;
        Element target = element();
        TreePath holder = getCurrentPath().getParentPath();
        Tree whole = node;
        if (holder.getLeaf() instanceof ParameterizedTypeTree generic && generic.getType() == node) {
            whole = generic;
            holder = holder.getParentPath();
        }
        var targets = new ArrayList<Element>();
        if (target != null && target.asType().getKind() != TypeKind.ERROR) targets.add(target);
        String role = holder.getLeaf() instanceof MethodInvocationTree call && call.getMethodSelect() == node ? "call" : "use";
        if (holder.getLeaf() instanceof NewClassTree made && made.getIdentifier() == whole && !targets.isEmpty()) {
            role = made.getClassBody() == null ? "call" : "use";
            for (Element member : target.getEnclosedElements())
                if (member.getKind() == ElementKind.CONSTRUCTOR
                        && (made.getClassBody() != null || member == trees.getElement(holder))) targets.add(member);
        }
        if (Set.of("this", "super", "new").contains(name) || inImport) role = "optional";
        if (role.equals("optional") && target != null && target.getKind() == ElementKind.CONSTRUCTOR)
            targets.add(target.getEnclosingElement());
        // A static import names every overload at once.
        boolean isKnown = !targets.isEmpty() && !(inImport && target instanceof ExecutableElement);
        print("{'spot':%s,'name':'%s','targets':%s,'role':'%s','within':%s,'around':%s}", spot(at), name,
                isKnown ? list(targets) : "null", role, methods.isEmpty() ? "null" : id(methods.peek()), list(methods));
    }

    private void declare(Element symbol, String kind, String name, int at, List<? extends Element> above, boolean minor) {
        if (at >= 0)
            print("{'id':%s,'kind':'%s','name':'%s','spots':[%s],'above':%s,'minor':%s}",
                    id(symbol), kind, name, spot(at), list(above), minor);
    }

    private List<TypeElement> bases(TypeElement type) {
        var written = new ArrayList<TypeMirror>(type.getInterfaces());
        written.add(type.getSuperclass());
        return written.stream().filter(base -> base.getKind() == TypeKind.DECLARED)
                .map(base -> (TypeElement) ((DeclaredType) base).asElement()).toList();
    }

    private String spot(int at) {
        int lineStart = text.lastIndexOf('\n', at) + 1;
        return String.format("['%s',%d,%d]", unit.getSourceFile().getName(),
                unit.getLineMap().getLineNumber(at), text.codePointCount(lineStart, at) + 1);
    }

    private int find(String name, int from) {
        Matcher word = Pattern.compile("(?<![\\w$])" + Pattern.quote(name) + "(?![\\w$])").matcher(text);
        return from >= 0 && word.find(from) ? word.start() : -1;
    }

    private Element element() {
        return trees.getElement(getCurrentPath());
    }

    private int start(Tree node) {
        return (int) trees.getSourcePositions().getStartPosition(unit, node);
    }

    private int end(Tree node) {
        return node == null ? -1 : (int) trees.getSourcePositions().getEndPosition(unit, node);
    }

    private String id(Element symbol) {
        return ids.computeIfAbsent(symbol, unseen -> "\"" + ids.size() + "\"");
    }

    private String list(Collection<? extends Element> symbols) {
        return symbols.stream().map(this::id).collect(Collectors.joining(",", "[", "]"));
    }

    private static void print(String form, Object... values) {
        System.out.println(String.format(form, values).replace('\'', '"'));
    }
}
