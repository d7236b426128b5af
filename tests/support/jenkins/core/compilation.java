// No part of Jenkins. Compiling the runtime is most of a boot, and the tests boot the same one many times.
import groovy.lang.Binding;
import groovy.lang.GroovyClassLoader;
import groovy.lang.Script;
import java.security.MessageDigest;
import org.codehaus.groovy.control.CompilerConfiguration;
import org.codehaus.groovy.control.customizers.ImportCustomizer;
import org.codehaus.groovy.runtime.InvokerHelper;

package standin;

/**
 * Keeps on disk what Groovy's compiler made of a text, and defines those classes when it is given that text again.
 * The key holds all else that the compiler saw: the stand-in's version, its plugins, and this loader's earlier texts.
 */
public class CachingLoader extends GroovyClassLoader {
  private static final Path CACHE = Path.of(System.getProperty("standin.build"), "groovy");

  /** The bytecode by name, in the order in which it was defined. */
  private record Compiled(String main, LinkedHashMap<String, byte[]> classes) implements Serializable {}

  private final LinkedHashMap<String, byte[]> generated = new LinkedHashMap<>();
  private String key;

  public CachingLoader(ClassLoader parent) { this(parent, new CompilerConfiguration()); }

  private CachingLoader(ClassLoader parent, CompilerConfiguration configuration) {
    super(parent, configuration);
    configuration.setBytecodePostprocessor((name, code) -> { generated.put(name, code); return code; });
    key = configuration.getScriptBaseClass() + Jenkins.get().pluginManager.getPlugins().stream().map(each -> each.getShortName()).toList();
  }

  /** As GroovyShell.parse. A GroovyClassLoader that the script makes is one of these too. */
  public static <T extends Script> T script(Class<T> base, String text, String name) {
    CompilerConfiguration configuration = new CompilerConfiguration();
    configuration.setScriptBaseClass(base.getName());
    configuration.addCompilationCustomizers(new ImportCustomizer().addImport("GroovyClassLoader", CachingLoader.class.getName()));
    Class<?> type = new CachingLoader(base.getClassLoader(), configuration).parseClass(text, name);
    return base.cast(InvokerHelper.createScript(type, new Binding()));
  }

  @Override
  public synchronized Class parseClass(String text, String name) {
    byte[] seen = String.join("\0", key, name, text).getBytes(UTF_8);
    key = HexFormat.of().formatHex(Do.get(() -> MessageDigest.getInstance("SHA-256")).digest(seen));
    Path file = CACHE.resolve(key);
    return Do.get(() -> Files.exists(file) ? define(file) : compile(text, name, file));
  }

  private Class<?> compile(String text, String name, Path file) throws IOException {
    generated.clear();
    Class<?> main = super.parseClass(text, name);
    Path draft = Files.createTempFile(Files.createDirectories(CACHE), "draft", "");
    try (var out = new ObjectOutputStream(Files.newOutputStream(draft))) {
      out.writeObject(new Compiled(main.getName(), generated));
    }
    Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    return main;
  }

  /** Each text has an inner loader of its own, as when it is compiled. */
  private Class<?> define(Path file) throws IOException, ClassNotFoundException {
    try (var in = new ObjectInputStream(new ByteArrayInputStream(Files.readAllBytes(file)))) {
      Compiled compiled = (Compiled) in.readObject();
      GroovyClassLoader inner = new InnerLoader(this);
      compiled.classes.forEach((name, code) -> setClassCacheEntry(inner.defineClass(name, code)));
      return getClassCacheEntry(compiled.main);
    }
  }
}
