package org.jenkinsci.plugins.workflow.support.steps;

public class ExecutorStepExecution {
  /** What a `node` step puts in the queue. After a restart its label is the name of the agent that it had. */
  public static final class PlaceholderTask implements ContinuedTask {
    private final Run<?, ?> run;
    private final String label;
    private final boolean isContinued;
    private final Authentication auth = Jenkins.getAuthentication2();
    private final CompletableFuture<Node> started = new CompletableFuture<>(), ended = new CompletableFuture<>();

    PlaceholderTask(Run<?, ?> run, String label, boolean isContinued) {
      this.run = run;
      this.label = label;
      this.isContinued = isContinued;
    }

    public boolean isContinued() { return isContinued; }
    public Label getAssignedLabel() { return Jenkins.get().getLabel(label); }
    public Queue.Task getOwnerTask() { return (Queue.Task) run.getParent(); }
    public Run<?, ?> _run() { return run; }
    public void _cancelled() { started.completeExceptionally(new IOException("Queue task was cancelled")); }

    public Queue.Executable _createExecutable(List<Action> actions, Node node) {
      return () -> {
        started.complete(node);
        ended.join();
      };
    }
  }

  public static Object _node(Build build, Object label, Callable<Object> body) throws Exception {
    Object wanted = build.resumed() == null ? label : build.resumed();
    PlaceholderTask task = new PlaceholderTask(build.run, Util.fixEmptyAndTrim(Objects.toString(wanted, null)), build.resumed() != null);
    try {
      if (Jenkins.get().getQueue()._schedule(task, List.of()) == null) throw new IllegalStateException("failed to schedule task");
      String name = task.started.get().getNodeName();
      build.env.put("NODE_NAME", name);
      build.listener.getLogger().println("Running on " + name);
      return build.within(name, body);
    } finally {
      Jenkins.get().getQueue().cancel(task);
      task.ended.complete(null);
    }
  }

  /** A `node` step has the identity of its build, unless that is SYSTEM. */
  public static class AuthenticationFromBuild extends QueueItemAuthenticatorProvider {
    public List<QueueItemAuthenticator> getAuthenticators() {
      return List.of(new QueueItemAuthenticator() {
        public Authentication authenticate2(Queue.Task task) { return task instanceof PlaceholderTask step && step.auth != ACL.SYSTEM2 ? step.auth : null; }
      });
    }
  }
}

package standin.workflowdurabletaskstep;

public class Start {
  public static void start() {
    Step.ALL.put("node", ExecutorStepExecution::_node);
    ExtensionList.lookup(QueueItemAuthenticatorProvider.class)._add(new ExecutorStepExecution.AuthenticationFromBuild(), 959);
  }
}
