package varroa

import hudson.model.Label
import hudson.model.Node
import hudson.model.Queue
import hudson.model.queue.CauseOfBlockage
import hudson.model.queue.QueueTaskDispatcher
import hudson.slaves.CloudProvisioningListener
import hudson.slaves.NodeProvisioner
import jenkins.model.Jenkins
import org.csanchez.jenkins.plugins.kubernetes.KubernetesCloud
import org.csanchez.jenkins.plugins.kubernetes.KubernetesSlave
import org.csanchez.jenkins.plugins.kubernetes.PodTemplate
import org.csanchez.jenkins.plugins.kubernetes.PodTemplateFilter

/**
 * Keeps each tenant's builds off the agents that another tenant defined. The kubernetes plugin only checks which
 * clouds a folder may use, and a `podTemplate` step may put any label on any of those.
 *
 * Every agent has an owner: a tenant, the empty name for the jobs outside the tenants' folders, or ANYBODY for what
 * the platform team configured.
 */
class Fence {
  static final String ANYBODY = '*'
  private static final String TENANT_LABEL = 'varroa-tenant-'
  private static final int MOST_REMEMBERED = 10_000

  def runtime
  /** By template id. An agent can outlive its template, which a `podTemplate` step takes away when it ends. */
  private final Map<String, String> owners = new LinkedHashMap(16, 0.75f, true)

  void install(runtime) {
    this.runtime = runtime
    runtime.extend(CloudProvisioningListener, new OwnersMark(fence: this))
    runtime.extend(QueueTaskDispatcher, new FenceInQueue(fence: this))
    runtime.extend(PodTemplateFilter, new FenceInClouds(fence: this))
  }

  boolean mayUse(Queue.Item item, String owner) {
    owner == ANYBODY || owner == runtime.tenantOf(item.task.ownerTask)
  }

  String ownerOf(KubernetesCloud cloud, PodTemplate template) {
    if (runtime.given.hasTenant(cloud.name)) {
      return cloud.name
    }
    template.run == null ? ANYBODY : runtime.tenantOf(template.run.parent)
  }

  /** Null for a pod of which nothing is known any more. No build may start on that. */
  String ownerOf(Node node) {
    if (!(node instanceof KubernetesSlave)) {
      return tenantOfRunner(node) ?: ANYBODY
    }
    if (runtime.given.hasTenant(node.cloudName)) {
      return node.cloudName
    }
    def cloud = Jenkins.get().getCloud(node.cloudName)
    def template = cloud instanceof KubernetesCloud ? cloud.getTemplateById(node.templateId) : null
    template == null ? recall(node.templateId) : ownerOf(cloud, template)
  }

  static String tenantOfRunner(Node node) {
    node.labelString.tokenize().find { it.startsWith(TENANT_LABEL) }?.substring(TENANT_LABEL.length())
  }

  /** The label that all the agents of an owner have. A tenant's templates and runners come with it. */
  static String markOf(String owner) { owner ? TENANT_LABEL + owner : 'varroa-no-tenant' }

  static boolean hasMark(Node node, String owner) { owner != null && markOf(owner) in node.assignedLabels*.name }

  synchronized String recall(String id) { owners.get(id) }

  synchronized void remember(String id, String owner) {
    owners.put(id, owner)
    if (owners.size() > MOST_REMEMBERED) {
      owners.remove(owners.keySet().first())
    }
  }

  /** The owners of the templates and runners that have the label. */
  Set<String> ownersOf(Label label, boolean withSteps) {
    Set<String> found = new HashSet()
    for (cloud in Jenkins.get().clouds) {
      if (cloud instanceof KubernetesCloud) {
        for (template in (withSteps ? cloud.allTemplates : cloud.templates)) {
          if (label.matches((Collection) template.labelSet)) {
            found << ownerOf(cloud, template)
          }
        }
      }
    }
    for (node in Jenkins.get().nodes) {
      if ((withSteps || !(node instanceof KubernetesSlave)) && label.matches((Node) node)) {
        found << ownerOf(node)
      }
    }
    found
  }

  /** Why no pod may be started from the template of a `podTemplate` step, if there is a reason. */
  String objectionTo(KubernetesCloud cloud, PodTemplate template) {
    String owner = ownerOf(cloud, template)
    def taken = template.labelSet.find { label ->
      def configured = ownersOf(label, false)
      // `pay` can configure `pay-ops-build` too, but that does not take it from `pay-ops`.
      boolean isOwn = label.name.startsWith(owner + '-') && configured.every { it.length() < owner.length() }
      configured && !isOwn && !configured.contains(owner) && !configured.contains(ANYBODY)
    }
    if (taken != null) {
      return "the label $taken.name belongs to another tenant"
    }
    def foreign = ancestorsOf(cloud, template).find { !(ownerOf(cloud, it) in [owner, ANYBODY]) }
    foreign == null ? null : "it inherits from a template that another tenant's build defined"
  }

  /** Jenkins takes `a||b` for a single label once anybody has one of that name. Only a build with such an agent means that. */
  Label meantBy(Queue.Item item, Label asked) {
    Label expression = asked.isAtom() && asked.name =~ /[&|!(>]/ ? LabelText.parse(asked.name) : null
    expression == null || ownersOf(asked, true).any { mayUse(item, it) } ? asked : expression
  }

  static List<PodTemplate> ancestorsOf(KubernetesCloud cloud, PodTemplate template) {
    List<PodTemplate> all = cloud.allTemplates
    List<PodTemplate> found = [template]
    for (int next = 0; next < found.size(); next++) {
      List names = found[next].inheritFrom?.tokenize() ?: []
      found += all.findAll { each -> each.name in names && !found.any { it.is(each) } }
    }
    found.tail()
  }
}

/** Gives the pod of a `podTemplate` step its owner's label, before Jenkins notes which labels it has. */
class OwnersMark extends CloudProvisioningListener {
  Fence fence

  void onComplete(NodeProvisioner.PlannedNode planned, Node node) {
    String owner = node instanceof KubernetesSlave ? fence.ownerOf(node) : null
    if (owner != null && owner != Fence.ANYBODY && !Fence.hasMark(node, owner)) {
      // In front, where no quote that the step left open can swallow it.
      node.setLabelString(Fence.markOf(owner) + ' ' + node.labelString)
    }
    LabelText.split(node)
  }
}

class FenceInQueue extends QueueTaskDispatcher {
  Fence fence

  CauseOfBlockage canTake(Node node, Queue.BuildableItem item) {
    // A build that is resumed after a restart goes back to the agent that it had.
    boolean isBack = HoldUntilReady.isResumed(item) && item.assignedLabel?.name == node.nodeName
    isBack || fence.mayUse(item, fence.ownerOf(node)) ? null : new Blockage(reason: "$node.nodeName is another tenant's agent")
  }

  /** Says why a build will never get its agent, and keeps Jenkins from starting pods for it. */
  CauseOfBlockage canRun(Queue.Item item) {
    Label label = item.assignedLabel
    if (label == null || item.task instanceof Queue.FlyweightTask || HoldUntilReady.isResumed(item)) {
      return null
    }
    label = fence.meantBy(item, label)
    Set<String> owners = fence.ownersOf(label, true)
    if (owners && !owners.any { fence.mayUse(item, it) } && !fence.ownersOf(label, false).isEmpty()) {
      return new Blockage(reason: "Only another tenant's agents have the label $label.name")
    }
    null
  }
}

class FenceInClouds extends PodTemplateFilter {
  Fence fence
  private final Set<PodTemplate> told = Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap()))

  /** Jenkins asks for pods by label alone. A template is offered only if a build that may use it is waiting. */
  protected PodTemplate transform(KubernetesCloud cloud, PodTemplate template, Label label) {
    if (label != null && !label.matches((Collection) template.labelSet)) {
      return template
    }
    String owner = fence.ownerOf(cloud, template)
    fence.remember(template.id, owner)
    if (owner == Fence.ANYBODY) {
      return template
    }
    String objection = template.run == null ? null : fence.objectionTo(cloud, template)
    if (objection && told.add(template)) {
      template.listenerOrNull?.logger?.println("varroa-gitops starts no pod from this podTemplate: $objection")
    }
    // Or a build could ask for the very label that hides its tenant's pods, and take every pod that is started for it.
    if (label != null && !label.matches((Collection) (template.labelSet + [Jenkins.get().getLabelAtom(Fence.markOf(owner))]))) {
      return null
    }
    def waiting = Jenkins.get().queue.buildableItems
    !objection && waiting.any { it.assignedLabel == label && fence.mayUse(it, owner) } ? template : null
  }
}
