import org.apache.commons.text.StringSubstitutor;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.nodes.*;
import org.yaml.snakeyaml.nodes.Node;

package io.jenkins.plugins.casc;

public class ConfiguratorException extends RuntimeException {
  public ConfiguratorException(String message, Throwable cause) { super(message, cause); }
}

/** It has no lock. What no file mentions stays as it is. */
public class ConfigurationAsCode {
  private static final ConfigurationAsCode INSTANCE = new ConfigurationAsCode();
  private static final List<String> ORDER = List.of("configuration-as-code", "credentials", "jenkins", "security", "unclassified", "jobs");

  private final java.util.concurrent.atomic.AtomicInteger running = new java.util.concurrent.atomic.AtomicInteger();
  private volatile long lastTimeLoaded;

  public static ConfigurationAsCode get() { return INSTANCE; }
  public Date getLastTimeLoaded() { return new Date(lastTimeLoaded); }
  public void configure(String... sources) { throw new UnsupportedOperationException("this would change the sources"); }

  public void configure() throws ConfiguratorException {
    lastTimeLoaded = System.currentTimeMillis();
    Seen.add("loads", running.incrementAndGet());
    try {
      Map<String, Object> roots = YamlUtils._read(new File(System.getenv("CASC_JENKINS_CONFIG")));
      Do.run(() -> Gate.pass("load"));
      List<Do.Work> checked = new ArrayList<>();
      for (String key : ORDER) {
        if (roots.containsKey(key) && Config.ROOTS.containsKey(key)) checked.add(check(key, roots.remove(key)));
      }
      roots.keySet().removeIf(key -> key.startsWith("x-"));
      if (!roots.isEmpty()) throw new ConfiguratorException("No configurator found for the following root elements: " + roots.keySet(), null);
      for (Do.Work work : checked) Do.asSystem(() -> { work.run(); return null; });
      Seen.add("loaded", lastTimeLoaded);
    } finally {
      running.decrementAndGet();
    }
  }

  private static Do.Work check(String key, Object node) {
    try {
      return Config.ROOTS.get(key).check(node, SecretSourceResolver::_resolve);
    } catch (IllegalArgumentException error) {
      throw new ConfiguratorException("error configuring '" + key + "'", error);
    }
  }
}

/** The first pass keeps the escapes and what it cannot find. The second takes the escapes away, and empties the rest. */
public class SecretSourceResolver {
  public static String _resolve(String text) {
    StringSubstitutor first = new StringSubstitutor(SecretSourceResolver::lookUp)
        .setEscapeChar('^').setEnableSubstitutionInVariables(true).setPreserveEscapes(true);
    return new StringSubstitutor(key -> "").setEscapeChar('^').replace(first.replace(text));
  }

  private static String lookUp(String key) {
    String[] parts = key.split(":", 2);
    return switch (parts.length == 2 ? parts[0].toLowerCase(Locale.ROOT) : "") {
      case "file", "readfile" -> new File(parts[1]).isFile() ? Do.get(() -> Files.readString(Path.of(parts[1]))) : "";
      case "base64" -> Base64.getEncoder().encodeToString(parts[1].getBytes(UTF_8));
      case "sysprop" -> System.getProperty(parts[1], "");
      case "trim" -> parts[1].trim();
      default -> System.getenv().get(key);
    };
  }
}

public class TokenReloadAction implements UnprotectedRootAction {
  public static final String URL_NAME = "reload-configuration-as-code";

  public String getIconFileName() { return null; }
  public String getDisplayName() { return "Reload Configuration as Code"; }
  public String getUrlName() { return URL_NAME; }

  /** A load that is refused is answered with 200. */
  public void doIndex(StaplerRequest2 request, StaplerResponse2 response) throws IOException {
    if (!System.getenv("CASC_RELOAD_TOKEN").equals(request.getParameter("casc-reload-token"))) {
      response.sendError(401);
      return;
    }
    try (ACLContext ignored = ACL.as2(ACL.SYSTEM2)) {
      ConfigurationAsCode.get().configure();
    } catch (ConfiguratorException error) {
      response.getWriter().write(groovy.json.JsonOutput.toJson(Map.of("status", "error", "message", error.getMessage())));
    }
  }
}

package io.jenkins.plugins.casc.yaml;

/** Maps merge by key and lists are joined. A scalar that two files set is a conflict, even if it is the same. */
public final class YamlUtils {
  public static Map<String, Object> _read(File folder) {
    Node root = null;
    for (File file : new TreeSet<>(List.of(folder.listFiles((above, name) -> name.matches(".*\\.ya?ml"))))) {
      try (Reader reader = new FileReader(file, UTF_8)) {
        Node node = new Yaml().compose(reader);
        if (root == null) root = node;
        else if (node != null) merge(root, node, file);
      } catch (IOException error) {
        throw new ConfiguratorException("Failed to read " + file, error);
      }
    }
    return root == null ? new HashMap<>() : (Map<String, Object>) plain(root);
  }

  private static void merge(Node into, Node more, File file) {
    if (into instanceof SequenceNode list && more instanceof SequenceNode rest) {
      list.getValue().addAll(rest.getValue());
    } else if (into instanceof MappingNode map && more instanceof MappingNode rest) {
      for (NodeTuple entry : rest.getValue()) {
        map.getValue().stream().filter(each -> keyOf(each).equals(keyOf(entry))).findFirst()
            .ifPresentOrElse(same -> merge(same.getValueNode(), entry.getValueNode(), file), () -> map.getValue().add(entry));
      }
    } else {
      throw new ConfiguratorException("Found conflicting configuration at " + file + " " + more.getStartMark(), null);
    }
  }

  private static String keyOf(NodeTuple entry) { return ((ScalarNode) entry.getKeyNode()).getValue(); }

  /** A key whose value is null or a float is dropped. */
  private static Object plain(Node node) {
    if (node instanceof SequenceNode list) return list.getValue().stream().map(YamlUtils::plain).toList();
    if (node instanceof ScalarNode scalar) return Set.of(Tag.NULL, Tag.FLOAT).contains(node.getTag()) ? null : scalar.getValue();
    Map<String, Object> map = new HashMap<>();
    for (NodeTuple entry : ((MappingNode) node).getValue()) map.compute(keyOf(entry), (key, old) -> plain(entry.getValueNode()));
    return map;
  }
}

package standin.configurationascode;

public class Start {
  public static void start() {
    TokenReloadAction reload = new TokenReloadAction();
    ExtensionList.lookup(RootAction.class).add(reload);
    ExtensionList.lookup(TokenReloadAction.class).add(reload);
    Http.CRUMB_EXCLUSIONS.add("/" + TokenReloadAction.URL_NAME + "/");
    Jenkins._ADAPTERS.add(() -> ConfigurationAsCode.get().configure());
    Control.action("reload", a -> ConfigurationAsCode.get().configure());
    Control.COMMANDS.put("resolve", texts -> texts.stream().map(SecretSourceResolver::_resolve).toList());

    for (String ignored : List.of("configuration-as-code", "security")) Config.ROOTS.put(ignored, (node, resolver) -> () -> {});
    Config.ROOTS.put("unclassified", (node, resolver) -> {
      List<Do.Work> checked = new ArrayList<>();
      Config.of(node, resolver).entries().forEach((key, value) -> {
        if (Config.GLOBALS.containsKey(key)) checked.add(Config.GLOBALS.get(key).check(value, resolver));
      });
      return () -> { for (Do.Work work : checked) work.run(); };
    });
    Config.ROOTS.put("jenkins", (node, resolver) -> check(Config.of(node, resolver)));
    Config.SYMBOLS.put("local", config -> new HudsonPrivateSecurityRealm());
    Config.SYMBOLS.put("oic", config -> new SecurityRealm());
    Config.SYMBOLS.put("ldap", config -> new LDAPSecurityRealm());
    Config.SYMBOLS.put("permanent", DumbSlave::new);
    Config.SYMBOLS.put("toolLocation", config -> {
      for (Config location : config.maps("locations")) location.text("key").substring(0, location.text("key").indexOf('@'));
      return config;
    });
    Config.SYMBOLS.put("envVars", config -> {
      for (Config variable : config.maps("env")) Objects.requireNonNull(variable.text("value"), "Null value not allowed as an environment variable");
      return config;
    });
  }

  /** A list of nodes replaces all but the agents of clouds. */
  private static Do.Work check(Config config) {
    Jenkins jenkins = Jenkins.get();
    List<Cloud> clouds = config.allOf("clouds");
    List<hudson.model.Node> nodes = new ArrayList<>(config.allOf("nodes"));
    SecurityRealm realm = config.has("securityRealm") ? config.oneOf("securityRealm") : null;
    AuthorizationStrategy strategy = config.has("authorizationStrategy") ? config.oneOf("authorizationStrategy") : null;
    return () -> {
      if (realm != null) jenkins.setSecurityRealm(realm);
      if (strategy != null) jenkins.setAuthorizationStrategy(strategy);
      if (config.has("clouds")) jenkins.clouds.replaceBy(clouds);
      Queue.withLock(() -> {
        jenkins.getNodes().stream().filter(AbstractCloudSlave.class::isInstance).forEach(nodes::add);
        if (config.has("nodes")) Do.run(() -> jenkins.setNodes(nodes));
      });
      jenkins.save();
    };
  }
}
