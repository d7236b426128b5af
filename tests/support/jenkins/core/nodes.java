// Labels, agents and clouds.

package hudson.model;

public abstract class Label {
  protected final transient String name;

  protected Label(String name) { this.name = name; }

  public static Set<LabelAtom> parse(String labels) {
    return Arrays.stream((labels == null ? "" : labels).split("\\s+")).filter(each -> !each.isEmpty())
        .map(Jenkins.get()::getLabelAtom).collect(Collectors.toCollection(LinkedHashSet::new));
  }

  public final String getName() { return name; }
  public String getExpression() { return name; }
  public Label and(Label other) { return new LabelExpression(inBrackets("||") + "&&" + other.inBrackets("||")); }
  public Label not() { return new LabelExpression("!" + inBrackets("||", "&&")); }
  private String inBrackets(String... weaker) { return Arrays.stream(weaker).anyMatch(name::contains) ? "(" + name + ")" : name; }
  public abstract boolean matches(VariableResolver<Boolean> resolver);
  public final boolean matches(Collection<LabelAtom> labels) { return matches(each -> labels.stream().anyMatch(atom -> atom.name.equals(each))); }
  public final boolean matches(Node node) { return matches(node.getAssignedLabels()); }
  private boolean matches(String other) { return name.equals(other); }
  public final boolean equals(Object other) { return other != null && other.getClass() == getClass() && matches(((Label) other).name); }
  public final int hashCode() { return name.hashCode(); }
}

public abstract class Node {
  public enum Mode { NORMAL, EXCLUSIVE }

  private final String name;
  private String label;
  private final int numExecutors;
  private final Mode mode;

  protected Node(String name, String label, int numExecutors, Mode mode) {
    this.name = name;
    this.label = label == null ? "" : label;
    this.numExecutors = numExecutors;
    this.mode = mode;
  }

  public String getNodeName() { return name; }
  public String getLabelString() { return label; }

  /** Jenkins keeps a list of each label's nodes, and would not bring those up to date. */
  public void setLabelString(String label) throws IOException {
    if (toComputer() != null) throw new IllegalStateException(name + " has been added already");
    this.label = label;
  }

  public int getNumExecutors() { return numExecutors; }
  public Set<LabelAtom> getAssignedLabels() { return Label.parse(label + " " + name); }

  /** Null once the node has been removed. */
  public final Computer toComputer() {
    return Jenkins.get().getNode(name) == null ? null : Computer.ALL.computeIfAbsent(name, key -> new SlaveComputer());
  }

  public CauseOfBlockage canTake(Queue.BuildableItem item) {
    Label wanted = item.getAssignedLabel();
    if (wanted == null ? mode == Mode.EXCLUSIVE : !wanted.matches(this)) return CauseOfBlockage._of(name + " does not have the label");
    Authentication who = item.authenticate2();
    return ACL._allows(who, "Agent/Build", "agents", name) ? null : CauseOfBlockage._of(who.getName() + " lacks permission to run on " + name);
  }

  public int _available() {
    Computer computer = toComputer();
    return computer != null && computer.isAcceptingTasks() && !_isConnecting() ? numExecutors - computer.busy.get() : 0;
  }

  public boolean _isConnecting() { return false; }

  /** A build has left it. */
  public void _released() throws Exception {}

  public Map<String, Object> _describe() { return Do.map("name", name, "labels", label, "idle", _available() == numExecutors); }
}

public abstract class Computer {
  static final Map<String, Computer> ALL = new ConcurrentHashMap<>();

  final java.util.concurrent.atomic.AtomicInteger busy = new java.util.concurrent.atomic.AtomicInteger();

  public final boolean isIdle() { return busy.get() == 0; }
  public abstract boolean isAcceptingTasks();
}

package hudson.util;

public interface VariableResolver<V> {
  V resolve(String name);
}

package hudson.model.labels;

public class LabelAtom extends Label {
  public LabelAtom(String name) { super(name); }

  public boolean matches(VariableResolver<Boolean> resolver) { return resolver.resolve(name); }
}

/** Atoms joined by `||`, `&&`, `!` and brackets. */
public class LabelExpression extends Label {
  public LabelExpression(String expression) { super(expression); }

  public boolean matches(VariableResolver<Boolean> resolver) {
    int open = name.lastIndexOf('('), close = name.indexOf(')', open);
    if (open >= 0) {
      boolean inner = new LabelExpression(name.substring(open + 1, close)).matches(resolver);
      return new LabelExpression(name.substring(0, open) + "#" + inner + name.substring(close + 1))
          .matches(atom -> atom.startsWith("#") ? atom.equals("#true") : resolver.resolve(atom));
    }
    return Arrays.stream(name.split("\\|\\|")).anyMatch(all -> Arrays.stream(all.split("&&")).map(String::trim)
        .allMatch(atom -> resolver.resolve(atom.replace("!", "")) != atom.startsWith("!")));
  }
}

public interface LabelAssignmentAction extends Action {
  Label getAssignedLabel(SubTask task);
}

package hudson.slaves;

public class SlaveComputer extends Computer {
  private volatile boolean acceptingTasks = true;

  public boolean isAcceptingTasks() { return acceptingTasks; }
  public void setAcceptingTasks(boolean acceptingTasks) { this.acceptingTasks = acceptingTasks; }
}

/** It is always connected. */
public final class DumbSlave extends Node {
  public DumbSlave(Config config) {
    super(config.text("name"), config.text("labelString"), config.number("numExecutors", 1),
        config.has("mode") ? Mode.valueOf(config.text("mode")) : Mode.NORMAL);
  }
}

public abstract class AbstractCloudSlave extends Node {
  protected AbstractCloudSlave(String name, String label, Mode mode) { super(name, label, 1, mode); }

  public void terminate() throws InterruptedException, IOException { Jenkins.get().removeNode(this); }
}

public abstract class Cloud implements Describable<Cloud> {
  public String name;

  protected Cloud(String name) { this.name = name; }

  /** The agents that it has started, which are at most that many. */
  public abstract List<Node> _provision(Label label, int wanted);
}

public abstract class CloudProvisioningListener {
  /** Before the node is added. */
  public void onComplete(NodeProvisioner.PlannedNode plannedNode, Node node) {}
}

/** Counts the builds that wait for each label against the free and the connecting executors that have it, whoever may use those. */
public class NodeProvisioner {
  public static class PlannedNode {}

  public static void _review() throws IOException {
    Jenkins jenkins = Jenkins.get();
    Map<Label, Integer> demand = new LinkedHashMap<>();
    for (Queue.BuildableItem item : jenkins.getQueue().getBuildableItems()) demand.merge(item.getAssignedLabel(), 1, Integer::sum);
    for (Label label : demand.keySet()) {
      int missing = demand.get(label);
      for (Node node : jenkins.getNodes()) if (label != null && label.matches(node)) missing -= node._isConnecting() ? node.getNumExecutors() : node._available();
      for (Cloud cloud : jenkins.clouds) {
        for (Node node : missing > 0 ? cloud._provision(label, missing) : List.<Node>of()) {
          for (var listener : ExtensionList.lookup(CloudProvisioningListener.class)) Do.logged(() -> listener.onComplete(new PlannedNode(), node));
          jenkins.addNode(node);
          Seen.add("pods", node._describe());
          missing--;
        }
      }
    }
  }
}
