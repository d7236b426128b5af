package varroa

import hudson.model.Label
import hudson.model.Node
import hudson.model.labels.LabelAtom
import java.security.SecureRandom
import jenkins.model.Jenkins
import org.csanchez.jenkins.plugins.kubernetes.KubernetesCloud

/**
 * Has Jenkins read the text of labels as it was meant. Jenkins looks a text up in one table before it splits or parses
 * it, and any build can enter any text there as a single label, as `node('x || "a b"')` does for `a b`. The way around
 * is a text that nobody can have guessed.
 */
class LabelText {
  /** Spaces and tabs. They are part of a label's key in the table, and not of its name, which is all that Jenkins shows. */
  private static final String SECRET_PADDING = new BigInteger(128, new SecureRandom()).toString(2).tr('01', ' \t')

  /** The text under which Jenkins is sure to find the expression. */
  static String keyOf(String expression) { expression + SECRET_PADDING }

  /** Null if the text is no expression. Such a text must not be made a key, since its key would become a label's name. */
  static Label parse(String text) {
    try {
      Label label = Label.parseExpression(text)
      return label.isAtom() ? null : label
    } catch (IllegalArgumentException | ClassCastException ignored) {
      // The second is for a quoted name that the table has as an expression.
      return null
    }
  }

  /** Splits the labels of the templates and nodes that Jenkins took for a single one. Says whether there were any. */
  static boolean splitAll() {
    Jenkins cell = Jenkins.get()
    def templates = cell.clouds.findAll { it instanceof KubernetesCloud }.collectMany { it.allTemplates }
      .findAll { isUnsplit(it.label, it.labelSet) }
    templates.each { template -> relabel { template.setLabel(unguessable(template.label)) } }
    def nodes = cell.nodes.findAll { split(it) }
    nodes.each { cell.updateNode(it) }
    templates || nodes
  }

  static boolean split(Node node) {
    if (!isUnsplit(node.labelString, node.assignedLabels)) {
      return false
    }
    relabel { node.setLabelString(unguessable(node.labelString)) }
    true
  }

  /** Splitting throws on a word that the table has as an expression. That must cost only the one who wrote it. */
  static void relabel(Closure change) {
    try {
      change()
    } catch (ClassCastException ignored) {
      // The text is stored before it is split, so this is not tried again.
    }
  }

  static boolean isUnsplit(String text, Set<LabelAtom> labels) { labels.any { it.name == text } && text =~ /[\s"']/ }

  static String unguessable(String labels) { 'varroa-' + UUID.randomUUID() + ' ' + labels }
}
