package org.jenkinsci.plugins.workflow.flow;

public abstract class FlowDefinition {
  public abstract String _script() throws IOException;

  public Map<String, Object> _describe() { return Map.of(); }
}
