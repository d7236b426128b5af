package org.jenkinsci.plugins.workflow.flow;

public abstract class FlowDefinition {
  public abstract String _script() throws IOException;

  public Map<String, Object> _describe() { return Map.of(); }
}

public class FlowExecution {}

/** The builds that are running, also those from before a restart. Going through it loads them. */
public class FlowExecutionList implements Iterable<FlowExecution> {
  public static FlowExecutionList get() { return new FlowExecutionList(); }

  public Iterator<FlowExecution> iterator() { return Jenkins.get()._running().stream().map(Run::_loaded).map(run -> new FlowExecution()).iterator(); }
}
