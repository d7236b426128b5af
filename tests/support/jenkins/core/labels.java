// Labels. Jenkins keeps one table of them, by the text that was asked for, and any build can add to it.
import java.util.regex.Pattern;

package hudson.model;

public abstract class Label {
  private static final Pattern WORD = Pattern.compile("(?:\"[^\"]*\"?|'[^']*'?|[^\\s\"'])+");

  protected final transient String name;
  public final transient NodeProvisioner nodeProvisioner = new NodeProvisioner(this);
  private transient Set<Node> nodes;

  protected Label(String name) { this.name = name; }

  /** Text that is the name of a known atom is not split. A quote that is left open runs to the end. */
  public static Set<LabelAtom> parse(String labels) {
    if (labels == null || labels.isEmpty()) return Set.of();
    if (Jenkins.get()._labels.get(labels) instanceof LabelAtom whole) return Set.of(whole);
    return WORD.matcher(labels).results().map(word -> Jenkins.get().getLabelAtom(word.group().replaceAll("[\"']", ""))).collect(Collectors.toSet());
  }

  public static Label parseExpression(String text) { return new LabelParser(text).all(); }

  public final String getName() { return name; }
  public String getExpression() { return name; }
  public boolean isAtom() { return false; }
  public Label and(Label other) { return new LabelExpression(operand(2) + "&&" + other.operand(2), 2, has -> matches(has) && other.matches(has)); }
  public Label or(Label other) { return new LabelExpression(operand(3) + "||" + other.operand(3), 3, has -> matches(has) || other.matches(has)); }
  public Label not() { return new LabelExpression("!" + operand(1), 1, has -> !matches(has)); }
  public Label paren() { return new LabelExpression("(" + getExpression() + ")", 0, this::matches); }
  private String operand(int looseness) { return (this instanceof LabelExpression inner && inner._looseness > looseness ? paren() : this).getExpression(); }
  public abstract boolean matches(VariableResolver<Boolean> resolver);
  public final boolean matches(Collection<LabelAtom> labels) { return matches(each -> labels.stream().anyMatch(atom -> atom.name.equals(each))); }
  public final boolean matches(Node node) { return matches(node.getAssignedLabels()); }
  private boolean matches(String other) { return name.equals(other); }
  public final boolean equals(Object other) { return other != null && other.getClass() == getClass() && matches(((Label) other).name); }
  public final int hashCode() { return name.hashCode(); }

  /** Worked out once, and again only after Jenkins has reset the label, which it does for those in its table. */
  public synchronized Set<Node> getNodes() {
    return nodes == null ? nodes = Jenkins.get().getNodes().stream().filter(this::matches).collect(Collectors.toSet()) : nodes;
  }

  public synchronized void _reset() { nodes = null; }
}

/** Atoms, bare or in double quotes, joined by `||`, `&&`, `!` and brackets. Spaces and tabs between them do not count. */
public class LabelParser {
  private static final Pattern TOKEN = Pattern.compile("&&|\\|\\||\"[^\"]*\"|[^&|!<>()\"' \\t]+|[^ \\t]");
  private final Deque<String> tokens = new ArrayDeque<>();

  LabelParser(String text) { TOKEN.matcher(text).results().forEach(each -> tokens.add(each.group())); }

  Label all() {
    Label label = either();
    require(tokens.isEmpty());
    return label;
  }

  private Label either() {
    Label label = both();
    while (take("||")) label = label.or(both());
    return label;
  }

  private Label both() {
    Label label = signed();
    while (take("&&")) label = label.and(signed());
    return label;
  }

  private Label signed() { return take("!") ? single().not() : single(); }

  private Label single() {
    if (take("(")) {
      Label inner = either();
      require(take(")"));
      return inner.paren();
    }
    require(!tokens.isEmpty() && tokens.peek().matches("\".*\"|[^&|!<>()\"']+"));
    return Jenkins.get().getLabelAtom(tokens.pop().replace("\"", ""));
  }

  private boolean take(String token) { return token.equals(tokens.peek()) && tokens.pop() != null; }

  private static void require(boolean holds) { if (!holds) throw new IllegalArgumentException("Not a label expression"); }
}

package hudson.util;

public interface VariableResolver<V> {
  V resolve(String name);
}

package hudson.model.labels;

public class LabelAtom extends Label {
  public LabelAtom(String name) { super(name); }

  public boolean isAtom() { return true; }
  public String getExpression() { return name.matches(".*[\\s&|!<>()].*") ? '"' + name + '"' : name; }
  public boolean matches(VariableResolver<Boolean> resolver) { return resolver.resolve(name); }
}

public class LabelExpression extends Label {
  public final int _looseness;
  private final Predicate<VariableResolver<Boolean>> test;

  public LabelExpression(String name, int looseness, Predicate<VariableResolver<Boolean>> test) {
    super(name);
    this._looseness = looseness;
    this.test = test;
  }

  public boolean matches(VariableResolver<Boolean> resolver) { return test.test(resolver); }
}

public interface LabelAssignmentAction extends Action {
  Label getAssignedLabel(SubTask task);
}
