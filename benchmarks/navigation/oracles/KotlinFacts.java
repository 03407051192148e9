import com.intellij.openapi.util.Disposer;
import com.intellij.psi.PsiElement;
import com.intellij.psi.util.PsiTreeUtil;
import java.io.File;
import java.nio.file.*;
import java.util.*;
import java.util.stream.Collectors;
import org.jetbrains.kotlin.cli.common.messages.MessageCollector;
import org.jetbrains.kotlin.cli.jvm.compiler.*;
import org.jetbrains.kotlin.cli.jvm.config.JvmContentRootsKt;
import org.jetbrains.kotlin.config.*;
import org.jetbrains.kotlin.descriptors.*;
import org.jetbrains.kotlin.psi.*;
import org.jetbrains.kotlin.resolve.*;
import org.jetbrains.kotlin.types.error.ErrorUtils;

/**
 * Prints what the Kotlin compiler's first front end knows of the files given, in the form that
 * compiler_key.py describes. kotlin-compiler.jar must be on the class path, and the jars in lib/ are
 * the project's dependencies.
 */
public class KotlinFacts {
    private static final Map<Object, String> ids = new HashMap<>();
    private static BindingContext context;
    private static String path;
    private static String text;

    public static void main(String[] paths) throws Exception {
        var settings = new CompilerConfiguration();
        settings.put(CommonConfigurationKeys.MODULE_NAME, "corpus");
        settings.put(CommonConfigurationKeys.MESSAGE_COLLECTOR_KEY, MessageCollector.Companion.getNONE());
        settings.put(JVMConfigurationKeys.JDK_HOME, new File(System.getProperty("java.home")));
        JvmContentRootsKt.addJvmClasspathRoots(settings, List.of(new File("lib").listFiles()));
        var environment = KotlinCoreEnvironment.createForProduction(
                Disposer.newDisposable(), settings, EnvironmentConfigFiles.JVM_CONFIG_FILES);
        var project = environment.getProject();
        var files = new LinkedHashMap<String, KtFile>();
        for (String name : paths)
            files.put(name, new KtPsiFactory(project, false).createPhysicalFile(
                    new File(name).getName(), Files.readString(Path.of(name)).replace("\r\n", "\n")));
        context = TopDownAnalyzerFacadeForJVM.analyzeFilesWithJavaIntegration(project, files.values(),
                new NoScopeRecordCliBindingTrace(project), settings, environment::createPackagePartProvider).getBindingContext();
        print("{'oracle':'Kotlin compiler (K1)','oracle_version':'%s'}", KotlinCompilerVersion.getVersion());
        for (var file : files.entrySet()) {
            path = file.getKey();
            text = file.getValue().getText();
            PsiTreeUtil.findChildrenOfType(file.getValue(), KtNamedDeclaration.class).forEach(KotlinFacts::declare);
            PsiTreeUtil.findChildrenOfType(file.getValue(), KtNameReferenceExpression.class).forEach(KotlinFacts::use);
        }
        System.exit(0);
    }

    private static void declare(KtNamedDeclaration node) {
        DeclarationDescriptor symbol = context.get(BindingContext.DECLARATION_TO_DESCRIPTOR, node);
        if (node instanceof KtParameter parameter && parameter.hasValOrVar())
            symbol = context.get(BindingContext.PRIMARY_CONSTRUCTOR_PARAMETER, node);
        boolean constructs = node instanceof KtConstructor<?>;
        if (symbol == null || (node.getNameIdentifier() == null && !constructs && !(node instanceof KtObjectDeclaration))) return;
        String kind = constructs ? "constructor" : KtPsiUtil.isLocal(node) ? "local"
                : symbol instanceof PropertyDescriptor || node instanceof KtEnumEntry ? "field"
                : symbol instanceof ClassDescriptor ? "type"
                : symbol instanceof FunctionDescriptor ? (node.getParent() instanceof KtFile ? "function" : "method") : "local";
        var above = new ArrayList<DeclarationDescriptor>();
        if (symbol instanceof ClassDescriptor type)
            type.getTypeConstructor().getSupertypes().forEach(base -> above.add(base.getConstructor().getDeclarationDescriptor()));
        if (symbol instanceof CallableMemberDescriptor member) above.addAll(DescriptorUtils.getAllOverriddenDeclarations(member));
        boolean isNamed = node.getNameIdentifier() != null;
        boolean minor = !isNamed || node instanceof KtEnumEntry
                || (node instanceof KtClass type ? type.isInterface() : node instanceof KtFunction function && !function.hasBody());
        print("{'id':%s,'kind':'%s','name':'%s','spots':[%s],'above':%s,'minor':%s}", id(node), kind,
                isNamed ? node.getName().replaceAll("['\"]", "") : "", spot(node.getTextOffset()), list(above), minor);
    }

    private static void use(KtNameReferenceExpression node) {
        DeclarationDescriptor target = context.get(BindingContext.SHORT_REFERENCE_TO_COMPANION_OBJECT, node);
        if (target == null) target = context.get(BindingContext.REFERENCE_TARGET, node);
        if (target instanceof PackageViewDescriptor || node.getParent() instanceof KtInstanceExpressionWithLabel) return;
        var targets = new ArrayList<DeclarationDescriptor>();
        if (target != null && !ErrorUtils.isError(target)) targets.add(target);
        if (target instanceof ConstructorDescriptor made) targets.add(made.getConstructedClass());
        // The argument of a data class's `copy` is named after a property.
        if (target instanceof ValueParameterDescriptor && target.getContainingDeclaration().getName().asString().equals("copy")) targets.clear();
        boolean isCalled = node.getParent() instanceof KtCallExpression call && call.getCalleeExpression() == node;
        String role = PsiTreeUtil.getParentOfType(node, KtImportDirective.class) != null ? "optional" : isCalled ? "call" : "use";
        var around = new ArrayList<String>();
        for (PsiElement outer = node; outer != null; outer = outer.getParent())
            if (outer instanceof KtNamedFunction) around.add(id(outer));
        print("{'spot':%s,'name':'%s','targets':%s,'role':'%s','within':%s,'around':%s}", spot(node.getTextOffset()),
                node.getReferencedName(), targets.isEmpty() ? "null" : list(targets), role, around.isEmpty() ? "null" : around.get(0), around);
    }

    /** A symbol of the project is known by its syntax, so a property and its parameter are one. */
    private static String id(Object subject) {
        if (subject instanceof CallableMemberDescriptor member) subject = DescriptorUtils.unwrapFakeOverride(member);
        if (subject instanceof DeclarationDescriptor symbol) {
            PsiElement node = DescriptorToSourceUtils.descriptorToDeclaration(symbol.getOriginal());
            boolean isGenerated = symbol instanceof FunctionDescriptor function && function.getKind() == CallableMemberDescriptor.Kind.SYNTHESIZED;
            subject = node == null || isGenerated ? symbol.getOriginal() : node;
        }
        return ids.computeIfAbsent(subject, unseen -> "\"" + ids.size() + "\"");
    }

    private static String list(List<DeclarationDescriptor> symbols) {
        return symbols.stream().filter(Objects::nonNull).map(KotlinFacts::id).distinct().collect(Collectors.joining(",", "[", "]"));
    }

    private static String spot(int at) {
        long line = text.substring(0, at).chars().filter(c -> c == '\n').count() + 1;
        return String.format("['%s',%d,%d]", path, line, text.codePointCount(text.lastIndexOf('\n', at - 1) + 1, at) + 1);
    }

    private static void print(String form, Object... values) {
        System.out.println(String.format(form, values).replace('\'', '"'));
    }
}
