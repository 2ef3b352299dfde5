import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** Builds and starts probes for java_probes.sh. It calls a test itself, so it needs no framework's launcher. */
public final class CupperProbes {
  private static final int FAILED = 97;

  public static void main(String[] words) throws Exception {
    if (words[0].equals("build")) {
      build(words[1], words[2], words[3], words[4], Arrays.copyOfRange(words, 5, words.length));
    } else {
      run(words[1], words[2]);
    }
  }

  /** Each by itself, in one warm compiler. */
  private static void build(String level, String classPath, String sources, String work, String[] numbers)
      throws Exception {
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    StandardJavaFileManager files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
    for (String number : numbers) {
      File folder = new File(sources, "cupper_probe_" + number);
      List<String> options = new ArrayList<>(Arrays.asList("-proc:none", "-cp", classPath, "-d", folder.getPath()));
      if (level.matches("[0-9.]+")) {
        options.addAll(Arrays.asList("-source", level));
      }
      DiagnosticCollector<JavaFileObject> said = new DiagnosticCollector<>();
      File source = new File(folder, "CupperProbeTest.java");
      if (compiler.getTask(null, files, said, options, null, files.getJavaFileObjects(source)).call()) {
        new File(work, number).createNewFile();
      }
      for (Diagnostic<?> each : said.getDiagnostics()) {
        if (each.getKind() == Diagnostic.Kind.ERROR) {
          String message = each.getMessage(null).replaceAll("\\s+", " ");
          System.out.println(folder.getName() + ".java:" + Math.max(each.getLineNumber(), 0) + ": error: " + message);
        }
      }
    }
  }

  /** What is printed can be forged, so an exception is reported apart from it. */
  private static void run(String name, String report) throws Exception {
    List<URL> entries = new ArrayList<>();
    for (String entry : new BufferedReader(new InputStreamReader(System.in, "UTF-8")).readLine().split(":")) {
      entries.add(new File(entry).toURI().toURL());
    }
    ClassLoader loader = new URLClassLoader(entries.toArray(new URL[0]));
    Thread.currentThread().setContextClassLoader(loader);
    Throwable thrown = null;
    try {
      Constructor<?> constructor = loader.loadClass(name).getDeclaredConstructor();
      Method probe = constructor.getDeclaringClass().getDeclaredMethod("probe");
      constructor.setAccessible(true);
      probe.setAccessible(true);
      probe.invoke(constructor.newInstance());
    } catch (InvocationTargetException | ExceptionInInitializerError wrapper) {
      thrown = wrapper.getCause();
    }
    while (thrown instanceof ExceptionInInitializerError && thrown.getCause() != null) {
      thrown = thrown.getCause();
    }
    System.out.flush();
    if (thrown != null) {
      Files.write(Paths.get(report), describe(thrown).getBytes(StandardCharsets.UTF_8));
    }
    Runtime.getRuntime().halt(thrown == null ? 0 : FAILED);
  }

  private static String describe(Throwable thrown) {
    StringBuilder text = new StringBuilder();
    for (StackTraceElement frame : thrown.getStackTrace()) {
      String folder = frame.getClassName().replaceAll("[^.]*$", "").replace('.', '/');
      text.append(folder).append(frame.getFileName()).append(':').append(frame.getLineNumber()).append('\n');
    }
    text.append('\n').append(thrown instanceof AssertionError ? "AssertionError" : thrown.getClass().getName());
    return thrown.getMessage() == null ? text.toString() : text + ": " + thrown.getMessage();
  }
}
