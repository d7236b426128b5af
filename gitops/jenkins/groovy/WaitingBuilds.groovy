package varroa

import hudson.model.Label
import hudson.model.Node
import hudson.model.Queue
import hudson.slaves.CloudProvisioningListener
import hudson.slaves.NodeProvisioner
import jenkins.model.Jenkins

/**
 * Sees to it that other tenants do not keep a waiting build from its pod. Jenkins starts none while an idle or a
 * connecting agent has the build's label, even one that the build may not use. So a build whose label others have too
 * waits for, say, `linux&&!varroa-tenant-search` instead.
 *
 * The kubernetes plugin aborts a build whose pod cannot start, but finds it by the name of its label. So the build
 * has its own label back while its pod is starting.
 */
class WaitingBuilds extends CloudProvisioningListener {
  private static final long REVIEW_MILLIS = 1_000
  private static final long WAKE_MILLIS = 5_000

  Fence fence
  /** By the id of an item in the queue: its `team`, the label that it `asked` for, and the `key` of the one it has instead. */
  private volatile Map<Long, Map> replaced = [:]
  private long nextReview, nextWake

  /** The text of the label that a build has in place of its own, if any. */
  String labelOf(Queue.Item item) { replaced.get(item.id)?.key }

  /** A pod can be refused before the next review. */
  void onComplete(NodeProvisioner.PlannedNode planned, Node node) {
    String owner = fence.ownerOf(node)
    replaced = replaced.findAll { id, each -> each.team != owner || !each.asked.matches((Node) node) }
  }

  void review() {
    long now = System.currentTimeMillis()
    if (now < nextReview) {
      return
    }
    nextReview = now + REVIEW_MILLIS
    boolean hasSplit = LabelText.splitAll()
    List<Queue.Item> items = Jenkins.get().queue.buildableItems.findAll { !(it.task instanceof Queue.FlyweightTask) }
    Map<Long, Map> before = replaced, found = [:]
    items.findAll { !HoldUntilReady.isResumed(it) }.groupBy {
      [team: fence.runtime.tenantOf(it.task.ownerTask), asked: before.get(it.id)?.asked ?: it.assignedLabel]
    }.each { wish, alike ->
      String key = wish.asked == null ? null : keyFor(alike, wish.team, wish.asked)
      if (key != null) {
        alike.each { found.put(it.id, wish + [key: key]) }
      }
    }
    replaced = found
    // Nothing tells Jenkins that a build has another label. And its timer skips a label that once had no template, or
    // that has the name of another.
    if (hasSplit || now >= nextWake) {
      nextWake = now + WAKE_MILLIS
    } else {
      items = items.findAll { found.get(it.id)?.key != before.get(it.id)?.key }
    }
    items.each { it.assignedLabel?.nodeProvisioner?.suggestReviewNow() }
  }

  /** For the builds of one tenant that ask for one label. Null if that label will do. */
  String keyFor(List<Queue.Item> alike, String team, Label asked) {
    Label meant = fence.meantBy(alike[0], asked)
    List<Node> nodes = Jenkins.get().nodes.findAll { meant.matches((Node) it) }
    boolean havePods = nodes.count { fence.ownerOf(it) == team && it.toComputer()?.isConnecting() } >= alike.size()
    Set<String> hidden = havePods ? new TreeSet() : toHide(alike[0], meant, nodes)
    if (hidden.isEmpty() && meant.is(asked)) {
      return null
    }
    String expression = hidden.inject(meant) { label, name -> label.and(Jenkins.get().getLabelAtom(name).not()) }.expression
    LabelText.parse(expression) == null ? null : LabelText.keyOf(expression)
  }

  /** None if nobody else has the label, or if only others do. The queue then says why the build waits. */
  Set<String> toHide(Queue.Item item, Label label, List<Node> nodes) {
    Set<String> all = fence.ownersOf(label, true)
    Set<String> others = all.findAll { !fence.mayUse(item, it) }
    if (others.isEmpty() || others.size() == all.size()) {
      return new TreeSet()
    }
    Set<String> hidden = new TreeSet(others.findAll { it != null }.collect { Fence.markOf(it) })
    // A pod from before a restart may have no known owner, and one from before this runtime no mark.
    for (node in nodes) {
      String owner = fence.ownerOf(node)
      if (!fence.mayUse(item, owner) && !Fence.hasMark(node, owner)) {
        hidden << node.nodeName
      }
    }
    hidden
  }
}
