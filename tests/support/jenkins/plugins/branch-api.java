package jenkins.branch;

public final class BranchIndexingCause extends Cause {}

public class BranchSource {
  private final SCMSource source;

  public BranchSource(SCMSource source) { this.source = source; }

  public SCMSource getSource() { return source; }
}

public abstract class BranchProjectFactory<P> {
  public abstract P _newProject(ItemGroup<?> parent, String name);

  /** Returns whether that differs from what the job has last built. */
  public abstract boolean _offer(P project, String jenkinsfile) throws IOException;
}

public abstract class MultiBranchProject<P extends TopLevelItem & BuildableItem> extends ComputedFolder<P> {
  private PersistedList<BranchSource> sources = new PersistedList<>(this);
  private BranchProjectFactory<P> factory;

  protected MultiBranchProject(ItemGroup parent, String name) { super(parent, name); }

  protected String _folder() { return "branches"; }

  public void onLoad(ItemGroup<? extends Item> parent, String name) throws IOException {
    super.onLoad(parent, name);
    sources.setOwner(this);
    if (Items.currentlyUpdatingByXml()) scheduleBuild(new Cause.UserIdCause());
  }

  protected abstract BranchProjectFactory<P> newProjectFactory();

  public BranchProjectFactory<P> getProjectFactory() { return factory == null ? factory = newProjectFactory() : factory; }
  public synchronized void setProjectFactory(BranchProjectFactory<P> factory) { this.factory = Objects.requireNonNull(factory); }
  public PersistedList<BranchSource> getSourcesList() { return sources; }
  public void setSourcesList(List<BranchSource> sources) throws IOException { this.sources.replaceBy(sources); }
  public List<SCMSource> getSCMSources() { return sources.stream().map(BranchSource::getSource).collect(Collectors.toList()); }
  public boolean isBuildable() { return super.isBuildable() && !sources.isEmpty(); }

  protected Set<String> _computeChildren() throws IOException {
    Set<String> alive = new HashSet<>();
    for (SCMSource source : getSCMSources()) {
      for (Map.Entry<String, String> branch : source._branches().entrySet()) {
        String name = branch.getKey().replace("/", "%2F");
        if (getItem(name) == null) _children._put(getProjectFactory()._newProject(this, name));
        if (getProjectFactory()._offer(getItem(name), branch.getValue())) getItem(name).scheduleBuild(new BranchIndexingCause());
        alive.add(name);
      }
    }
    return alive;
  }

  public Map<String, Object> _describe() {
    Map<String, Object> found = super._describe();
    found.putAll(Do.map("disabled", isDisabled(), "scanning", getComputation().isBuilding()));
    getSCMSources().forEach(source -> found.putAll(source._describe()));
    return found;
  }
}
