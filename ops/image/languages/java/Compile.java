import com.sun.source.util.JavacTask;
import com.sun.source.util.TaskEvent;
import com.sun.source.util.TaskListener;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import javax.lang.model.element.ExecutableElement;
import javax.lang.model.element.Modifier;
import javax.lang.model.element.TypeElement;
import javax.lang.model.util.ElementFilter;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/**
 * Compile PROGRAM FOLDER CLASSPATH: compiles a program into FOLDER, whatever its file and classes
 * are called, and writes the name of the class to start in FOLDER/main. Exits with 1 if it cannot.
 */
public final class Compile implements TaskListener {
    private final Source source;
    private final JavacTask task;
    private String mainClass;
    private int mainRank = -1;

    /** A file that may hold any public classes. */
    private static final class Source extends SimpleJavaFileObject {
        final Path path;
        final String text;

        Source(Path path) throws IOException {
            super(path.toUri(), Kind.SOURCE);
            this.path = path;
            String content = new String(Files.readAllBytes(path), StandardCharsets.UTF_8);
            content = content.startsWith("\uFEFF") ? content.substring(1) : content;
            text = content.startsWith("#!") ? "//" + content : content;
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return text;
        }

        @Override
        public boolean isNameCompatible(String name, Kind kind) {
            return kind == Kind.SOURCE && !name.endsWith("-info");
        }
    }

    private Compile(Path program, String folder, String classPath) throws IOException {
        source = new Source(program);
        List<String> options = List.of("-d", folder, "-classpath", classPath,
                "-sourcepath", sourcePath(program), "-Xprefer:source", "-encoding", "UTF-8", "-g",
                "-proc:none", "-Xlint:none", "-XDsuppressNotes", "-Xdiags:verbose",
                // Saves the program from generating method handles at its first "a" + b.
                "-XDstringConcat=inline");
        task = (JavacTask) ToolProvider.getSystemJavaCompiler()
                .getTask(null, null, null, options, null, List.of(source));
        task.addTaskListener(this);
    }

    /** Any folder from the program's own up to the working one may be the root of its packages. */
    private static String sourcePath(Path program) {
        Path workspace = Path.of("").toAbsolutePath();
        List<String> folders = new ArrayList<>();
        for (Path at = program.getParent(); at != null && at.startsWith(workspace); ) {
            folders.add(at.toString());
            at = at.getParent();
        }
        return folders.isEmpty() ? "." : String.join(File.pathSeparator, folders);
    }

    @Override
    public void finished(TaskEvent event) {
        if (event.getKind() == TaskEvent.Kind.ANALYZE && event.getTypeElement() != null
                && source.toUri().equals(event.getSourceFile().toUri())) {
            consider(event.getTypeElement());
        }
    }

    /** Prefers the class named like the file, then one called Main, a public one, the first. */
    private void consider(TypeElement type) {
        String name = type.getSimpleName().toString();
        int rank = (source.path.endsWith(name + ".java") ? 4 : 0) + (name.equals("Main") ? 2 : 0)
                + (type.getModifiers().contains(Modifier.PUBLIC) ? 1 : 0);
        if (rank > mainRank && hasMain(type)) {
            mainRank = rank;
            mainClass = task.getElements().getBinaryName(type).toString();
        }
        for (TypeElement nested : ElementFilter.typesIn(type.getEnclosedElements())) {
            consider(nested);
        }
    }

    private boolean hasMain(TypeElement type) {
        for (ExecutableElement method :
                ElementFilter.methodsIn(task.getElements().getAllMembers(type))) {
            if (method.getSimpleName().contentEquals("main")
                    && method.getModifiers().containsAll(List.of(Modifier.PUBLIC, Modifier.STATIC))
                    && method.getParameters().size() == 1
                    && method.getParameters().get(0).asType().toString()
                            .replace("...", "[]").equals("java.lang.String[]")) {
                return true;
            }
        }
        return false;
    }

    public static void main(String[] args) throws IOException {
        Compile compile = new Compile(Path.of(args[0]).toAbsolutePath(), args[1], args[2]);
        if (!compile.task.call()) {
            System.exit(1);
        }
        if (compile.mainClass == null) {
            System.err.println(
                    args[0] + ": error: no class has `public static void main(String[] args)`");
            System.exit(1);
        }
        Files.writeString(Path.of(args[1], "main"), compile.mainClass + "\n");
    }
}
