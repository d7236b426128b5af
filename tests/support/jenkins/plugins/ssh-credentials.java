package com.cloudbees.jenkins.plugins.sshcredentials.impl;

public class BasicSSHUserPrivateKey extends BaseStandardCredentials {
  public abstract static class PrivateKeySource {}

  public static class DirectEntryPrivateKeySource extends PrivateKeySource {
    private final Secret privateKey;

    public DirectEntryPrivateKeySource(String key) { this(Secret.fromString(key.endsWith("\n") ? key : key + "\n")); }
    public DirectEntryPrivateKeySource(Secret key) { privateKey = key; }
    public DirectEntryPrivateKeySource(List<String> keys) { this(String.join("\f", keys)); }
  }

  private final String username;
  private final PrivateKeySource privateKeySource;
  private final Secret passphrase;

  public BasicSSHUserPrivateKey(CredentialsScope scope, String id, String username, PrivateKeySource source, String passphrase, String description) {
    super(scope, id, description);
    this.username = username;
    this.privateKeySource = source;
    this.passphrase = Secret.fromString(passphrase);
  }

  public Map<String, Object> _describe() {
    String key = ((DirectEntryPrivateKeySource) privateKeySource).privateKey.getPlainText();
    return Do.map("username", username, "privateKey", key, "passphrase", passphrase.getPlainText());
  }
}

package standin.sshcredentials;

public class Start {
  public static void start() {
    Config.SYMBOLS.put("directEntry", config -> new BasicSSHUserPrivateKey.DirectEntryPrivateKeySource(config.text("privateKey")));
    Config.SYMBOLS.put("basicSSHUserPrivateKey", config -> new BasicSSHUserPrivateKey(CredentialsScope.valueOf(config.text("scope")),
        config.text("id"), config.text("username"), config.oneOf("privateKeySource"), config.text("passphrase"), null));
  }
}
