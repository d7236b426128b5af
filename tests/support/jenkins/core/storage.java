// How Jenkins keeps objects on disk.
import com.thoughtworks.xstream.XStream;
import com.thoughtworks.xstream.converters.*;
import com.thoughtworks.xstream.core.util.QuickWriter;
import com.thoughtworks.xstream.io.*;
import com.thoughtworks.xstream.io.xml.*;
import com.thoughtworks.xstream.security.AnyTypePermission;

package hudson.util;

/** Writes XML 1.1, which holds every character but NUL, U+FFFE, U+FFFF and half a surrogate pair. */
public class XStream2 extends XStream {
  public XStream2() {
    super(new StaxDriver() {
      public HierarchicalStreamWriter createWriter(Writer out) {
        return new PrettyPrintWriter(out, getNameCoder()) {
          protected void writeText(QuickWriter writer, String text) {
            text.codePoints().filter(c -> c == 0 || c == 0xfffe || c == 0xffff || (c >= 0xd800 && c <= 0xdfff)).forEach(c -> {
              throw new StreamException("Invalid character 0x" + Integer.toHexString(c) + " in XML stream");
            });
            super.writeText(writer, text);
          }
        };
      }
    });
    addPermission(AnyTypePermission.ANY);
    setClassLoader(Jenkins.get().pluginManager.uberClassLoader);
    registerConverter(new ClassFilter(), PRIORITY_VERY_HIGH);
    registerConverter(new com.thoughtworks.xstream.converters.collections.CollectionConverter(getMapper(), CopyOnWriteArrayList.class));
  }

  /** Only the classes of core and plugins may be saved, and a list of the JDK's. Groovy's own are not on it. */
  private static class ClassFilter implements Converter {
    public boolean canConvert(Class type) {
      return type != null && (type.getClassLoader() instanceof groovy.lang.GroovyClassLoader
          || type.getName().matches("(org\\.codehaus\\.)?groovy\\..*"));
    }

    public void marshal(Object source, HierarchicalStreamWriter writer, MarshallingContext context) {
      throw new UnsupportedOperationException("Refusing to marshal " + source.getClass().getName() + " for security reasons");
    }

    public Object unmarshal(HierarchicalStreamReader reader, UnmarshallingContext context) {
      throw new ConversionException("Refusing to unmarshal " + reader.getNodeName());
    }
  }
}

public class TextFile {
  public final File file;

  public TextFile(File file) { this.file = file; }

  public boolean exists() { return file.exists(); }
  public void delete() throws IOException { Files.deleteIfExists(file.toPath()); }
  public String read() throws IOException { return Files.readString(file.toPath()); }

  public void write(String text) throws IOException {
    Path draft = Files.createTempFile(Files.createDirectories(file.toPath().getParent()), "atomic", "tmp");
    Files.move(Files.writeString(draft, text), file.toPath(), StandardCopyOption.ATOMIC_MOVE);
  }
}

/** Each change saves its owner. */
public class PersistedList<T> extends AbstractList<T> {
  protected final CopyOnWriteArrayList<T> data = new CopyOnWriteArrayList<>();
  protected transient Saveable owner;

  public PersistedList(Saveable owner) { this.owner = owner; }

  public void setOwner(Saveable owner) { this.owner = owner; }
  public T get(int index) { return data.get(index); }
  public <U extends T> U get(Class<U> type) { return data.stream().filter(type::isInstance).map(type::cast).findFirst().orElse(null); }
  public int size() { return data.size(); }
  public Iterator<T> iterator() { return data.iterator(); }
  public boolean add(T item) { return saved(data.add(item)); }
  public boolean remove(Object item) { return saved(data.remove(item)); }
  public void remove(Class<? extends T> type) throws IOException { remove((Object) get(type)); }
  public void removeAll(Class<? extends T> type) throws IOException { saved(data.removeIf(each -> each.getClass() == type)); }

  public void replaceBy(Collection<? extends T> items) throws IOException {
    data.clear();
    data.addAll(items);
    saved(true);
  }

  private boolean saved(boolean hasChanged) {
    if (hasChanged) Do.run(owner::save);
    return hasChanged;
  }
}

public class DescribableList<T extends Describable<T>, D extends Descriptor<T>> extends PersistedList<T> {
  public DescribableList(Saveable owner) { super(owner); }

  public T get(D descriptor) { return (T) get((Class) descriptor.clazz); }
  public void remove(D descriptor) throws IOException { remove((Class) descriptor.clazz); }
}

/** Jenkins encrypts it, so any text can be saved. */
public final class Secret {
  private final byte[] value;

  private Secret(String text) { value = text.getBytes(UTF_8); }

  public static Secret fromString(String text) { return new Secret(text == null ? "" : text); }
  public String getPlainText() { return new String(value, UTF_8); }
}

package hudson;

public final class XmlFile {
  private final File file;

  public XmlFile(File file) { this.file = file; }

  public boolean exists() { return file.exists(); }

  public Object read() throws IOException {
    try (InputStream in = new FileInputStream(file)) {
      return Items.XSTREAM2.fromXML(in);
    } catch (RuntimeException error) {
      throw new IOException("Unable to read " + file, error);
    }
  }

  public void write(Object value) throws IOException {
    try {
      new TextFile(file).write("<?xml version='1.1' encoding='UTF-8'?>\n" + Items.XSTREAM2.toXML(value));
    } catch (RuntimeException error) {
      throw new IOException(error);
    }
  }
}

public class Util {
  public static String fixEmpty(String text) { return text == null || text.isEmpty() ? null : text; }
  public static String fixEmptyAndTrim(String text) { return text == null ? null : fixEmpty(text.trim()); }

  /** Jenkins tries three times, 100 ms apart, since another thread may write into the folder meanwhile. */
  public static void deleteRecursive(File file) throws IOException {
    for (int attempt = 1; ; attempt++) {
      try {
        deleteOnce(file);
        return;
      } catch (IOException error) {
        if (attempt == 3) throw error;
        Do.run(() -> Thread.sleep(100));
      }
    }
  }

  private static void deleteOnce(File file) throws IOException {
    for (File child : file.isDirectory() ? file.listFiles() : new File[0]) deleteOnce(child);
    Files.deleteIfExists(file.toPath());
  }
}

package hudson.model;

public interface Saveable {
  void save() throws IOException;
}

public class Items {
  public static final XStream2 XSTREAM2 = new XStream2();
  static final ThreadLocal<Boolean> UPDATING = ThreadLocal.withInitial(() -> false);

  public static boolean currentlyUpdatingByXml() { return UPDATING.get(); }

  public static Item load(ItemGroup parent, File directory) throws IOException {
    Item item = (Item) new XmlFile(new File(directory, "config.xml")).read();
    item.onLoad(parent, directory.getName());
    return item;
  }

  static <T> T byXml(Callable<T> work) {
    UPDATING.set(true);
    try {
      return Do.get(work);
    } finally {
      UPDATING.set(false);
    }
  }
}
