package io.jenkins.plugins.gitlabbranchsource;

public class BranchDiscoveryTrait extends ForgeTrait {
  public BranchDiscoveryTrait(int strategyId) { super("branches", strategyId); }
}

public class OriginMergeRequestDiscoveryTrait extends ForgeTrait {
  public OriginMergeRequestDiscoveryTrait(int strategyId) { super("origin", strategyId); }
}

public class ForkMergeRequestDiscoveryTrait extends ForgeTrait {
  public static class TrustNobody extends SCMHeadAuthority {}

  public ForkMergeRequestDiscoveryTrait(int strategyId, SCMHeadAuthority trust, boolean buildMRForksNotMirror) { super("fork", trust.getClass().getSimpleName()); }
}

public class SSHCheckoutTrait extends ForgeTrait {
  public SSHCheckoutTrait(String credentialsId) { super("checkout", credentialsId); }
}

public class GitLabSCMSource extends ForgeSource {
  private final String serverName, projectOwner, projectPath;
  /** A scan fills it in, and it is saved. */
  private String httpRemote;

  public GitLabSCMSource(String serverName, String projectOwner, String projectPath) {
    this.serverName = serverName;
    this.projectOwner = projectOwner;
    this.projectPath = projectPath;
  }

  public String getServerName() { return serverName; }
  public String getProjectOwner() { return projectOwner; }
  public String getProjectPath() { return projectPath; }

  protected String _url() {
    return httpRemote = GitLabServers.get().getServers().stream().filter(each -> each.getName().equals(serverName))
        .map(each -> each.getServerUrl().replaceFirst("/$", "") + "/" + projectPath).findFirst().orElse("");
  }
}

public class GitLabSCMNavigator extends ForgeNavigator {
  private final String projectOwner;
  private String serverName;

  public GitLabSCMNavigator(String projectOwner) { this.projectOwner = projectOwner; }

  public String getProjectOwner() { return projectOwner; }
  public String getServerName() { return serverName; }
  public void setServerName(String serverName) { this.serverName = serverName; }
  protected ForgeSource _source(String repository) { return new GitLabSCMSource(serverName, projectOwner, projectOwner + "/" + repository); }
}

package io.jenkins.plugins.gitlabserverconfig.servers;

public class GitLabServer {
  private final String serverUrl, name, credentialsId;

  public GitLabServer(String serverUrl, String name, String credentialsId) {
    this.serverUrl = serverUrl;
    this.name = name;
    this.credentialsId = credentialsId;
  }

  public String getServerUrl() { return serverUrl; }
  public String getName() { return name; }
  public String getCredentialsId() { return credentialsId; }
}

public class GitLabServers {
  public static volatile List<GitLabServer> _listed = List.of();

  public static GitLabServers get() { return new GitLabServers(); }

  /** While none is listed there is one for the hosted GitLab. */
  public List<GitLabServer> getServers() { return _listed.isEmpty() ? List.of(new GitLabServer("https://gitlab.com", "default", "")) : _listed; }
}

package standin.gitlabbranchsource;

public class Start {
  public static void start() {
    Control.action("gitLabServer", a -> GitLabServers._listed = a.isEmpty() ? List.of() : List.of(new GitLabServer(a.get(0), "listed", a.get(1))));
    Config.GLOBALS.put("gitLabServers", (node, resolver) -> {
      List<GitLabServer> servers = Config.of(node, resolver).only("servers").maps("servers").stream()
          .map(each -> each.only("serverUrl", "name", "credentialsId"))
          .map(each -> new GitLabServer(each.text("serverUrl"), each.text("name"), each.text("credentialsId"))).toList();
      return () -> GitLabServers._listed = servers;
    });
  }
}
