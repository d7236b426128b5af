// What is no part of Jenkins: the process, the channel from the tests, and the world around the controller.
import groovy.json.JsonOutput;
import groovy.json.JsonSlurperClassic;

package standin;

/** Takes one JSON command a line on its standard input, and shuts Jenkins down when that ends. */
public final class Main {
  public static final File ROOT = new File(System.getProperty("standin.root"));
  public static volatile boolean isReady;
  public static volatile String bootFailure;

  public static void main(String[] arguments) throws Exception {
    PrintStream answers = new PrintStream(System.out, true, UTF_8);
    System.setOut(System.err);
    Http.listen(Integer.parseInt(arguments[0]));
    ACL.as2(ACL.SYSTEM2);
    Jenkins jenkins = new Jenkins(new File(ROOT, "home"));
    Control.register(jenkins);
    Do.thread("boot", ACL.SYSTEM2, () -> {
      try {
        jenkins._boot(Arrays.asList(arguments).subList(1, arguments.length));
        isReady = true;
      } catch (Throwable error) {
        error.printStackTrace();
        bootFailure = Do.messages(error);
      }
    });
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = commands.readLine()) != null; ) {
      answers.println(JsonOutput.toJson(Control.run((List<Object>) new JsonSlurperClassic().parseText(line))));
    }
    jenkins._shutDown();
    Runtime.getRuntime().halt(0);
  }
}

/** The commands of the tests. They run as SYSTEM. */
public final class Control {
  public interface Command { Object run(List<String> arguments) throws Exception; }

  public static final Map<String, Command> COMMANDS = new ConcurrentHashMap<>();

  static Map<String, Object> run(List<Object> line) {
    try {
      return Do.map("value", COMMANDS.get(line.get(0)).run((List) line.subList(1, line.size())));
    } catch (Throwable error) {
      return Do.map("error", Do.messages(error));
    }
  }

  public static void action(String name, Do.With<List<String>> action) {
    COMMANDS.put(name, arguments -> { action.run(arguments); return null; });
  }

  static void register(Jenkins jenkins) {
    Function<List<String>, AbstractItem> item = a -> (AbstractItem) jenkins.getItemByFullName(a.get(0));
    COMMANDS.put("boot", a -> Do.map("ready", Main.isReady, "failure", Main.bootFailure));
    COMMANDS.put("seen", a -> Seen.all(a.get(0)));
    action("forget", a -> Seen.EVENTS.clear());
    COMMANDS.put("items", a -> describe(jenkins, new TreeMap<>()));
    COMMANDS.put("clouds", a -> jenkins.clouds.stream().map(cloud -> cloud.name).toList());
    COMMANDS.put("agents", a -> jenkins.getNodes().stream().map(Node::_describe).toList());
    COMMANDS.put("quietDown", a -> jenkins.getQuietDownReason());
    COMMANDS.put("queue", a -> Arrays.stream(jenkins.getQueue().getItems())
        .map(each -> Do.map("job", ((Item) each.task.getOwnerTask()).getFullName(), "why", each.getWhy())).toList());
    COMMANDS.put("asked", a -> jenkins.getQueue().getBuildableItems().stream().map(each -> each.getAssignedLabel().getName()).toList());
    COMMANDS.put("start", a -> ((BuildableItem) item.apply(a)).scheduleBuild(0, switch (a.get(1)) {
      case "user" -> new Cause.UserIdCause();
      case "remote" -> new Cause.RemoteCause("127.0.0.1", null);
      case "upstream" -> new Cause.UpstreamCause();
      case "timer" -> new TimerTrigger.TimerTriggerCause();
      default -> throw new IllegalArgumentException(a.get(1));
    }));
    action("tick", a -> Trigger.checkTriggers(new Calendar.Builder().setInstant(Long.parseLong(a.get(0))).build()));
    COMMANDS.put("startWith", a -> ((ParameterizedJobMixIn.ParameterizedJob) item.apply(a)).scheduleBuild2(0, new CauseAction(new Cause.UserIdCause()),
        ((Job<?, ?>) item.apply(a)).getProperty(ParametersDefinitionProperty.class)._values((Map) new JsonSlurperClassic().parseText(a.get(1)))) != null);
    COMMANDS.put("parameters", a -> ((Job<?, ?>) item.apply(a))._builds().stream()
        .collect(Collectors.toMap(run -> "" + run.number, run -> ParametersAction._describe(run.getActions()))));
    action("stop", a -> ((Job<?, ?>) item.apply(a))._builds().stream().filter(run -> a.get(1).equals("" + run.number))
        .forEach(run -> run.getExecutor().interrupt(Result.ABORTED)));
    action("checkout", a -> ((Job<?, ?>) item.apply(a)).getLastBuild().getActions().add(
        (Action) jenkins.pluginManager.uberClassLoader.loadClass("hudson.plugins.git.util.BuildData").getConstructor(String.class).newInstance(a.get(1))));
    // As the script console does.
    action("script", a -> new groovy.lang.GroovyShell(jenkins.pluginManager.uberClassLoader).evaluate(a.get(0)));
    action("rename", a -> item.apply(a)._rename(a.get(1)));
    action("disable", a -> item.apply(a).getClass().getMethod("makeDisabled", boolean.class).invoke(item.apply(a), true));
    action("create", a -> ((ModifiableTopLevelItemGroup) (a.get(0).isEmpty() ? jenkins : item.apply(a))).createProject(
        new TopLevelItemDescriptor(jenkins.pluginManager.uberClassLoader.loadClass(a.get(2))), a.get(1), true));
    action("wipe", a -> {
      for (Item each : jenkins.getItems()) each.delete();
      jenkins.setNodes(List.of());
      jenkins._labels.clear();
      User._wipe();
    });
  }

  private static Map<String, Object> describe(ItemGroup<?> group, Map<String, Object> found) {
    for (Item item : group.getItems()) {
      found.put(item.getFullName(), ((AbstractItem) item)._describe());
      if (item instanceof ItemGroup<?> inner) describe(inner, found);
    }
    return found;
  }
}

/** What has happened, by kind. `errors` holds those that Jenkins would only log. */
public final class Seen {
  static final Map<String, List<Object>> EVENTS = new ConcurrentHashMap<>();

  static List<Object> all(String kind) { return EVENTS.computeIfAbsent(kind, key -> new CopyOnWriteArrayList<>()); }

  public static void add(String kind, Object event) { all(kind).add(event); }

  public static void error(Throwable error) {
    error.printStackTrace();
    add("errors", Do.messages(error));
  }
}

/** A place where a thread waits for as long as the test keeps a file of that name. */
public final class Gate {
  public static void pass(String name) throws InterruptedException {
    File file = new File(Main.ROOT, "gates/" + name);
    if (file.exists()) Seen.add("held", name);
    while (file.exists()) Thread.sleep(10);
  }
}

/** The tenants' git repositories. */
public final class Repositories {
  /** The Jenkinsfile of each branch. */
  public static Map<String, String> branches(String url) throws IOException {
    var all = (Map<String, Map<String, String>>) new JsonSlurperClassic()
        .parseText(Files.readString(new File(Main.ROOT, "repositories.json").toPath()));
    return all.getOrDefault(url, Map.of());
  }
}

/** A map of a JCasC file. Plugins register here what they make of one, by symbol. */
public record Config(Map<String, Object> entries, UnaryOperator<String> resolver) {
  public interface Maker { Object make(Config config) throws Exception; }

  /** Checks what is under one root key in the dry run, and returns the work that applies it. */
  public interface Root { Do.Work check(Object node, UnaryOperator<String> resolver); }

  public static final Map<String, Maker> SYMBOLS = new ConcurrentHashMap<>();
  public static final Map<String, Root> ROOTS = new ConcurrentHashMap<>();
  /** The same for a key under `unclassified`. */
  public static final Map<String, Root> GLOBALS = new ConcurrentHashMap<>();

  public static Config of(Object node, UnaryOperator<String> resolver) { return new Config(as(Map.class, node), resolver); }

  public static <T> T as(Class<T> shape, Object node) {
    if (!shape.isInstance(node)) throw new IllegalArgumentException("Item isn't a " + shape.getSimpleName());
    return shape.cast(node);
  }

  /** Stricter than a cell, which only warns of an attribute that it does not know. */
  public Config only(String... keys) {
    if (!Set.of(keys).containsAll(entries.keySet())) throw new IllegalArgumentException("Invalid configuration elements among " + entries.keySet());
    return this;
  }

  public boolean has(String key) { return entries.containsKey(key); }

  public String text(String key) { return has(key) ? resolver.apply(as(String.class, entries.get(key))) : null; }

  public int number(String key, int otherwise) { return has(key) ? Integer.parseInt(text(key)) : otherwise; }

  public Config map(String key) { return of(entries.getOrDefault(key, Map.of()), resolver); }

  public List<Object> list(String key) { return as(List.class, entries.getOrDefault(key, List.of())); }

  public List<Config> maps(String key) { return list(key).stream().map(each -> of(each, resolver)).toList(); }

  public <T> List<T> allOf(String key) { return list(key).stream().map(each -> this.<T>make(each)).toList(); }

  public <T> T oneOf(String key) { return make(entries.get(key)); }

  private <T> T make(Object node) {
    Config choice = of(node instanceof String bare ? Map.of(bare, Map.of()) : node, resolver);
    if (choice.entries.size() != 1) throw new IllegalArgumentException("Single entry map expected");
    String symbol = choice.entries.keySet().iterator().next();
    if (!SYMBOLS.containsKey(symbol)) throw new IllegalArgumentException("No implementation found for " + symbol);
    try {
      return (T) SYMBOLS.get(symbol).make(choice.map(symbol));
    } catch (Exception error) {
      throw new IllegalArgumentException(symbol + ": Failed to construct instance", error);
    }
  }
}

public final class Do {
  public interface Work { void run() throws Exception; }

  public interface With<T> { void run(T value) throws Exception; }

  /** Lets a checked exception through as it is. */
  public static <T> T get(Callable<T> work) {
    try {
      return work.call();
    } catch (Exception error) {
      return Do.<T, RuntimeException>raise(error);
    }
  }

  public static void run(Work work) { get(() -> { work.run(); return null; }); }

  private static <T, E extends Exception> T raise(Exception error) throws E { throw (E) error; }

  public static <T> T asSystem(Callable<T> work) {
    try (ACLContext ignored = ACL.as2(ACL.SYSTEM2)) {
      return get(work);
    }
  }

  public static void logged(Work work) {
    try {
      work.run();
    } catch (Throwable error) {
      Seen.error(error);
    }
  }

  public static Thread thread(String name, Authentication identity, Work work) {
    Thread thread = new Thread(() -> { ACL.as2(identity); logged(work); }, name);
    thread.start();
    return thread;
  }

  public static Map<String, Object> map(Object... pairs) {
    Map<String, Object> map = new LinkedHashMap<>();
    for (int at = 0; at < pairs.length; at += 2) map.put((String) pairs[at], pairs[at + 1]);
    return map;
  }

  public static String messages(Throwable error) {
    return error + (error.getCause() == null ? "" : "\n" + messages(error.getCause()));
  }

  /** The end of a pod's name. */
  public static String suffix() {
    String letters = "bcdfghjklmnpqrstvwxz0123456789";
    return "-" + new Random().ints(5, 0, 30).mapToObj(at -> "" + letters.charAt(at)).collect(Collectors.joining());
  }
}
