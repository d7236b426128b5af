// Plugins, their class loaders, and the extension points.

package hudson;

public class PluginManager {
  private final Map<String, PluginWrapper> plugins = new LinkedHashMap<>();

  public final ClassLoader uberClassLoader = new ClassLoader(PluginManager.class.getClassLoader()) {
    protected Class<?> findClass(String name) throws ClassNotFoundException { return find(name, getPlugins()); }
  };

  public List<PluginWrapper> getPlugins() { return List.copyOf(plugins.values()); }

  /** A plugin that lacks a plugin which it needs is listed, and is not active. */
  public void _load(List<String> leftOut) throws Exception {
    File build = new File(System.getProperty("standin.build"));
    for (String line : Files.readAllLines(new File(build, "dependencies.txt").toPath())) {
      List<String> words = List.of(line.split(":? +|:$"));
      if (line.startsWith("#") || leftOut.contains(words.get(0))) continue;
      PluginWrapper plugin = new PluginWrapper(words.get(0), new File(build, words.get(0)));
      for (String word : words.subList(1, words.size())) {
        PluginWrapper needed = plugins.get(word.replace("?", ""));
        if (needed != null && needed.active) plugin.visible.addAll(needed.visible);
        else if (!word.endsWith("?")) plugin.active = false;
      }
      plugins.put(words.get(0), plugin);
    }
    for (PluginWrapper plugin : getPlugins()) {
      Class<?> start = plugin.own("standin." + plugin.getShortName().replace("-", "") + ".Start");
      if (start != null) start.getMethod("start").invoke(null);
    }
  }

  static Class<?> find(String name, Collection<PluginWrapper> among) throws ClassNotFoundException {
    for (PluginWrapper plugin : among) {
      Class<?> found = plugin.own(name);
      if (found != null) return found;
    }
    throw new ClassNotFoundException(name);
  }
}

public class PluginWrapper {
  final Set<PluginWrapper> visible = new LinkedHashSet<>(List.of(this));
  boolean active = true;
  private final String shortName;
  private final Map<String, File> files = new HashMap<>();
  private final Loader loader = new Loader();

  PluginWrapper(String shortName, File classes) {
    this.shortName = shortName;
    for (File file : classes.exists() ? classes.listFiles() : new File[0]) files.put(file.getName(), file);
  }

  public String getShortName() { return shortName; }
  public String getVersion() { return "1.0"; }
  public boolean isActive() { return active; }

  Class<?> own(String name) { return active && files.containsKey(name) ? loader.define(name) : null; }

  /** Sees core, the plugin, and what the plugin depends on directly or not. */
  private class Loader extends ClassLoader {
    static { registerAsParallelCapable(); }

    Loader() { super(PluginWrapper.class.getClassLoader()); }

    protected Class<?> findClass(String name) throws ClassNotFoundException { return PluginManager.find(name, visible); }

    Class<?> define(String name) {
      synchronized (getClassLoadingLock(name)) {
        Class<?> known = findLoadedClass(name);
        if (known != null) return known;
        byte[] bytes = Do.get(() -> Files.readAllBytes(files.get(name).toPath()));
        return defineClass(name, bytes, 0, bytes.length);
      }
    }
  }
}

/** Sorted by ordinal, highest first, and then by the name of the class. */
public class ExtensionList<T> extends AbstractList<T> {
  private static final Map<Class<?>, ExtensionList<?>> LISTS = new ConcurrentHashMap<>();

  private record Component<T>(T instance, double ordinal) {}

  private volatile List<Component<T>> components = List.of();

  public static <T> ExtensionList<T> lookup(Class<T> type) {
    return (ExtensionList<T>) LISTS.computeIfAbsent(type, key -> new ExtensionList<>());
  }

  public static <U> U lookupSingleton(Class<U> type) {
    if (lookup(type).size() != 1) throw new IllegalStateException("Expected 1 instance of " + type.getName());
    return lookup(type).get(0);
  }

  public synchronized void _add(T instance, double ordinal) {
    components = Stream.concat(components.stream(), Stream.of(new Component<>(instance, ordinal)))
        .sorted(Comparator.<Component<T>>comparingDouble(each -> -each.ordinal)
            .thenComparing(each -> each.instance.getClass().getName())).toList();
  }

  public boolean add(T instance) {
    _add(instance, 0);
    return true;
  }

  public synchronized boolean remove(Object instance) {
    int before = size();
    components = components.stream().filter(each -> !each.instance.equals(instance)).toList();
    return size() < before;
  }

  public final synchronized T remove(int index) {
    T instance = get(index);
    remove(instance);
    return instance;
  }

  public T get(int index) { return components.get(index).instance; }
  public int size() { return components.size(); }
  public Iterator<T> iterator() { return components.stream().map(Component::instance).iterator(); }
}

package hudson.model;

public interface Describable<T> {}

public class Descriptor<T> {
  public final Class<?> clazz;

  protected Descriptor(Class<?> clazz) { this.clazz = clazz; }
}

public interface Action {
  String getIconFileName();
  String getDisplayName();
  String getUrlName();
}

public interface RootAction extends Action {}

public interface UnprotectedRootAction extends RootAction {}

public abstract class InvisibleAction implements Action {
  public final String getIconFileName() { return null; }
  public final String getDisplayName() { return null; }
  public final String getUrlName() { return null; }
}

public abstract class Actionable {
  private List<Action> actions;

  public synchronized List<Action> getActions() { return actions == null ? actions = new CopyOnWriteArrayList<>() : actions; }

  public <T extends Action> List<T> getActions(Class<T> type) {
    List<Action> found = new ArrayList<>();
    for (TransientActionFactory<Object> factory : ExtensionList.lookup(TransientActionFactory.class)) {
      Class<?> made = factory.actionType();
      if (factory.type().isInstance(this) && (type.isAssignableFrom(made) || made.isAssignableFrom(type))) {
        Do.logged(() -> found.addAll(factory.createFor(this)));
      }
    }
    found.addAll(getActions());
    return found.stream().filter(type::isInstance).map(type::cast).toList();
  }
}

package jenkins.model;

public abstract class TransientActionFactory<T> {
  public abstract Class<T> type();
  public Class<? extends Action> actionType() { return Action.class; }
  public abstract Collection<? extends Action> createFor(T target);
}
