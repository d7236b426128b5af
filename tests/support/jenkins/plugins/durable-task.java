package org.jenkinsci.plugins.durabletask.executors;

public interface ContinuedTask extends Queue.Task {
  boolean isContinued();
}
