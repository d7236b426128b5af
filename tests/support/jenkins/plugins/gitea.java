package org.jenkinsci.plugin.gitea;

public class BranchDiscoveryTrait extends ForgeTrait {
  public BranchDiscoveryTrait(int strategyId) { super("branches", strategyId); }
}

public class OriginPullRequestDiscoveryTrait extends ForgeTrait {
  public OriginPullRequestDiscoveryTrait(int strategyId) { super("origin", strategyId); }
}

public class ForkPullRequestDiscoveryTrait extends ForgeTrait {
  public static class TrustNobody extends SCMHeadAuthority {}

  public ForkPullRequestDiscoveryTrait(int strategyId, SCMHeadAuthority trust) { super("fork", trust.getClass().getSimpleName()); }
}

public class SSHCheckoutTrait extends ForgeTrait {
  public SSHCheckoutTrait(String credentialsId) { super("checkout", credentialsId); }
}

public class GiteaSCMSource extends ForgeSource {
  private final String serverUrl, repoOwner, repository;

  public GiteaSCMSource(String serverUrl, String repoOwner, String repository) {
    this.serverUrl = serverUrl;
    this.repoOwner = repoOwner;
    this.repository = repository;
  }

  public String getServerUrl() { return serverUrl; }
  public String getRepoOwner() { return repoOwner; }
  public String getRepository() { return repository; }
  protected String _url() { return GiteaServers._listed.contains(serverUrl) ? serverUrl + "/" + repoOwner + "/" + repository : ""; }
}

public class GiteaSCMNavigator extends ForgeNavigator {
  private final String serverUrl, repoOwner;

  public GiteaSCMNavigator(String serverUrl, String repoOwner) {
    this.serverUrl = serverUrl;
    this.repoOwner = repoOwner;
  }

  public String getServerUrl() { return serverUrl; }
  public String getRepoOwner() { return repoOwner; }
  protected ForgeSource _source(String repository) { return new GiteaSCMSource(serverUrl, repoOwner, repository); }
}

package org.jenkinsci.plugin.gitea.servers;

public class GiteaServer {
  private final String serverUrl;

  GiteaServer(String serverUrl) { this.serverUrl = serverUrl; }

  public String getServerUrl() { return serverUrl; }
}

public class GiteaServers {
  public static volatile List<String> _listed = List.of();

  public static GiteaServers get() { return new GiteaServers(); }
  public List<GiteaServer> getServers() { return _listed.stream().map(GiteaServer::new).toList(); }
}

package standin.gitea;

public class Start {
  public static void start() {
    Control.action("giteaServers", a -> GiteaServers._listed = List.copyOf(a));
    Config.GLOBALS.put("giteaServers", (node, resolver) -> {
      List<String> urls = Config.of(node, resolver).only("servers").maps("servers").stream()
          .map(each -> each.only("displayName", "serverUrl", "manageHooks", "credentialsId", "aliasUrl").text("serverUrl")).toList();
      return () -> GiteaServers._listed = urls;
    });
  }
}
