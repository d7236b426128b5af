package com.michelin.cio.hudson.plugins.rolestrategy;

public class RoleBasedAuthorizationStrategy extends AuthorizationStrategy {
  private static class Role {
    String kind, pattern;
    List<Object> permissions;
    List<String> entries = new ArrayList<>();
  }

  private final List<Role> roles = new ArrayList<>();

  public RoleBasedAuthorizationStrategy(Config config) {
    for (String kind : List.of("global", "items", "agents")) {
      for (Config given : config.map("roles").maps(kind)) {
        Role role = new Role();
        role.kind = kind;
        role.pattern = given.text("pattern");
        role.permissions = new ArrayList<>(given.list("permissions"));
        for (Config entry : given.maps("entries")) role.entries.add(entry.has("user") ? "user " + entry.text("user") : "group " + entry.text("group"));
        roles.add(role);
      }
    }
  }

  public boolean _allows(Identity who, String permission, String kind, String name) {
    return roles.stream().anyMatch(role -> role.permissions.contains(permission)
        && (role.kind.equals("global") || (role.kind.equals(kind) && name.matches(role.pattern)))
        && (role.entries.contains("user " + who.name()) || (who.isAuthenticated() && role.entries.contains("group authenticated"))));
  }
}

package standin.rolestrategy;

public class Start {
  public static void start() { Config.SYMBOLS.put("roleBased", RoleBasedAuthorizationStrategy::new); }
}
