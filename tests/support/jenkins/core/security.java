// Identities, realms and permissions.

package org.springframework.security.core;

public interface Authentication extends java.security.Principal {}

package org.springframework.security.core.userdetails;

public class UsernameNotFoundException extends RuntimeException {
  public UsernameNotFoundException(String message) { super(message); }
}

package standin;

public record Identity(String name, boolean isAuthenticated) implements Authentication {
  public String getName() { return name; }
}

package hudson.security;

public abstract class ACL {
  public static final Authentication SYSTEM2 = new Identity("SYSTEM", true);
  /** A new thread inherits no identity. */
  public static final ThreadLocal<Authentication> _CURRENT = ThreadLocal.withInitial(() -> Jenkins.ANONYMOUS2);

  public static ACLContext as2(Authentication identity) {
    ACLContext context = new ACLContext(_CURRENT.get());
    _CURRENT.set(identity);
    return context;
  }

  /** `kind` is `items` or `agents`. */
  public static boolean _allows(Authentication who, String permission, String kind, String name) {
    return who == SYSTEM2 || Jenkins.get().getAuthorizationStrategy()._allows((Identity) who, permission, kind, name);
  }

  /** Only SYSTEM may change anything. */
  public static void _check(String permission) {
    if (_CURRENT.get() != SYSTEM2) throw new SecurityException(_CURRENT.get().getName() + " is missing the " + permission + " permission");
  }
}

public class ACLContext implements AutoCloseable {
  private final Authentication before;

  ACLContext(Authentication before) { this.before = before; }

  public void close() { ACL._CURRENT.set(before); }
}

public class AuthorizationStrategy {
  public boolean _allows(Identity who, String permission, String kind, String name) { return who.isAuthenticated(); }
}

public class UserMayOrMayNotExistException2 extends UsernameNotFoundException {
  public UserMayOrMayNotExistException2(String message) { super(message); }
}

/** Cannot say whether a user exists, like the realms that sign in through a browser. */
public class SecurityRealm {
  public Object loadUserByUsername2(String name) { throw new UserMayOrMayNotExistException2(name); }
}

/** Knows none of our users, like a directory to which nobody has added them. */
public class LDAPSecurityRealm extends SecurityRealm {
  public Object loadUserByUsername2(String name) { throw new UsernameNotFoundException(name); }
}

public class HudsonPrivateSecurityRealm extends SecurityRealm {
  public static final class Details extends UserProperty {}

  public Object loadUserByUsername2(String name) {
    User user = User.getById(name, false);
    if (user == null || user.getProperty(Details.class) == null) throw new UsernameNotFoundException("Password is not set: " + name);
    return user;
  }

  public User createAccount(String userName, String password) throws IOException {
    User user = User.getById(userName, true);
    user.addProperty(new Details());
    return user;
  }
}

package hudson.model;

public abstract class UserProperty {}

/** One that is never saved is gone after a restart. */
public class User implements Saveable {
  private static final Map<String, User> ALL = new ConcurrentHashMap<>();

  private final String id;
  private final List<UserProperty> properties = new CopyOnWriteArrayList<>();

  private User(String id) { this.id = id; }

  public static User getById(String id, boolean create) {
    return ALL.computeIfAbsent(id, key -> fileOf(id).exists() ? (User) Do.get(fileOf(id)::read) : create ? new User(id) : null);
  }

  public static void _wipe() throws IOException {
    ALL.clear();
    Util.deleteRecursive(new File(Jenkins.get().getRootDir(), "users"));
  }

  private static XmlFile fileOf(String id) { return new XmlFile(new File(Jenkins.get().getRootDir(), "users/" + id + "/config.xml")); }

  public String getId() { return id; }

  public <T extends UserProperty> T getProperty(Class<T> type) {
    return properties.stream().filter(type::isInstance).map(type::cast).findFirst().orElse(null);
  }

  public void addProperty(UserProperty property) throws IOException {
    properties.add(property);
    save();
  }

  public void save() throws IOException {
    fileOf(id).write(this);
    Seen.add("saves", "user " + id);
  }

  public Authentication impersonate2() throws UsernameNotFoundException {
    try {
      Jenkins.get().getSecurityRealm().loadUserByUsername2(id);
    } catch (UserMayOrMayNotExistException2 unknown) {
      // Jenkins gives such a user the benefit of the doubt.
    }
    return new Identity(id, true);
  }
}

package jenkins.security;

public abstract class QueueItemAuthenticator implements Describable<QueueItemAuthenticator> {
  public Authentication authenticate2(Queue.Item item) { return authenticate2(item.task); }
  public Authentication authenticate2(Queue.Task task) { throw new AbstractMethodError("override one authenticate2"); }
}

public abstract class QueueItemAuthenticatorProvider {
  public abstract List<QueueItemAuthenticator> getAuthenticators();

  public static Authentication _first(Function<QueueItemAuthenticator, Authentication> ask) {
    for (QueueItemAuthenticatorProvider provider : ExtensionList.lookup(QueueItemAuthenticatorProvider.class)) {
      for (QueueItemAuthenticator authenticator : provider.getAuthenticators()) {
        Authentication identity = ask.apply(authenticator);
        if (identity != null) return identity;
      }
    }
    return ACL.SYSTEM2;
  }
}

package hudson.model.queue;

public class Tasks {
  public static Authentication getAuthenticationOf2(Queue.Task task) {
    return QueueItemAuthenticatorProvider._first(authenticator -> authenticator.authenticate2(task));
  }
}
