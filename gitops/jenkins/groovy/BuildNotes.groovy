package varroa

import hudson.model.BooleanParameterValue
import hudson.model.Cause
import hudson.model.CauseAction
import hudson.model.ParametersAction
import hudson.model.ParametersDefinitionProperty
import hudson.model.PasswordParameterDefinition
import hudson.model.Run
import hudson.model.StringParameterValue

/** What is said of a build outside its cell. */
class BuildNotes {
  static final String SENDER = 'varroa-gitops', RETRY = 'a retry of the interrupted build '
  private static final int MOST_PARAMETER_BYTES = 2_000
  // A plugin's own kind of value may hold anything.
  private static final List<String> PLAIN = [StringParameterValue.name, BooleanParameterValue.name, 'hudson.model.TextParameterValue']

  static Map of(Run run, String job, boolean hasEnded) {
    [
      job: job,
      number: run.number,
      time: run.timeInMillis,
      result: hasEnded ? run.result?.toString() ?: 'UNKNOWN' : null,
      commit: commitOf(run),
      parameters: hasEnded ? null : parametersOf(run),
      again: isRetry(run),
    ]
  }

  static boolean isRetry(actionable) {
    causesOf(actionable).any { it instanceof Cause.RemoteCause && it.addr == SENDER && it.note?.startsWith(RETRY) }
  }

  static List<Cause> causesOf(actionable) { actionable.getActions().findAll { it instanceof CauseAction }.collectMany { it.causes } }

  /** Null unless all are plain text or booleans, and small. */
  static Map parametersOf(Run run) {
    def defined = run.parent.getProperty(ParametersDefinitionProperty)
    List values = run.getActions().findAll { it instanceof ParametersAction }.collectMany { it.getParameters() }
    boolean arePlain = values.every {
      it.getClass().name in PLAIN && !it.sensitive && !(defined?.getParameterDefinition(it.name) instanceof PasswordParameterDefinition)
    }
    if (!arePlain || values.sum(0) { (it.name + it.value).getBytes('UTF-8').length + 8 } > MOST_PARAMETER_BYTES) {
      return null
    }
    values.collectEntries { [it.name, it.value == null ? '' : it.value] }
  }

  /** A branch's own revision, or else the build's first checkout. */
  static String commitOf(Run run) {
    def revision = run.getActions().find { it.getClass().name == 'jenkins.scm.api.SCMRevisionAction' }?.revision
    String getter = ['getHash', 'getPullHash'].find { revision?.respondsTo(it) }
    def checkout = run.getActions().find { it.getClass().name == 'hudson.plugins.git.util.BuildData' }
    getter ? revision.invokeMethod(getter, null) : checkout?.lastBuiltRevision?.sha1String
  }
}
