package jenkins.scm.api;

public abstract class SCMSource {
  private String id;

  public final synchronized String getId() { return id == null ? "" : id; }

  public final synchronized void setId(String id) {
    if (!getId().isEmpty() && !this.id.equals(id)) throw new IllegalStateException("The ID cannot be changed after it has been set.");
    this.id = id;
  }

  /** The Jenkinsfile of each branch that it discovers. */
  public abstract Map<String, String> _branches() throws IOException;

  public abstract Map<String, Object> _describe();
}

package jenkins.scm.api.trait;

public abstract class SCMSourceTrait {}
