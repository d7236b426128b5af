package org.jenkinsci.plugins.workflow.multibranch;

public class WorkflowBranchProjectFactory extends BranchProjectFactory<WorkflowJob> {
  private static class SCMBinder extends FlowDefinition {
    String jenkinsfile;

    public String _script() { return jenkinsfile; }
  }

  private String scriptPath = "Jenkinsfile";

  public String getScriptPath() { return scriptPath; }
  public void setScriptPath(String path) { scriptPath = path == null || path.isEmpty() ? "Jenkinsfile" : path; }
  public WorkflowJob _newProject(ItemGroup<?> parent, String name) { return new WorkflowJob(parent, name); }

  public boolean _offer(WorkflowJob job, String jenkinsfile) {
    if (job.getDefinition() instanceof SCMBinder last && last.jenkinsfile.equals(jenkinsfile)) return job.getLastBuild() == null;
    SCMBinder binder = new SCMBinder();
    binder.jenkinsfile = jenkinsfile;
    job.setDefinition(binder);
    return true;
  }
}

public class WorkflowMultiBranchProject extends MultiBranchProject<WorkflowJob> {
  public WorkflowMultiBranchProject(ItemGroup parent, String name) { super(parent, name); }

  protected BranchProjectFactory<WorkflowJob> newProjectFactory() { return new WorkflowBranchProjectFactory(); }
}

package standin.workflowmultibranch;

public class Start {
  public static void start() {
    for (String name : List.of("pipelineTriggers", "cron", "parameters", "booleanParam")) {
      Step.ALL.put(name, (build, argument, body) -> name + "(" + argument + ")");
    }
    Step.ALL.put("properties", (build, wanted, body) -> { build.run.getParent()._setProperties((List<String>) wanted); return null; });
  }
}
