package org.jenkinsci.plugins.plaincredentials.impl;

public final class StringCredentialsImpl extends BaseStandardCredentials {
  private final Secret secret;

  public StringCredentialsImpl(CredentialsScope scope, String id, String description, Secret secret) {
    super(scope, id, description);
    this.secret = secret;
  }

  public Secret getSecret() { return secret; }
  public Map<String, Object> _describe() { return Do.map("secret", secret.getPlainText()); }
}

public final class FileCredentialsImpl extends BaseStandardCredentials {
  private final String fileName;
  private final SecretBytes secretBytes;

  public FileCredentialsImpl(CredentialsScope scope, String id, String description, String fileName, SecretBytes secretBytes) {
    super(scope, id, description);
    this.fileName = fileName;
    this.secretBytes = secretBytes;
  }

  public Map<String, Object> _describe() {
    return Do.map("filename", fileName, "file", Base64.getEncoder().encodeToString(secretBytes.getPlainData()));
  }
}

package standin.plaincredentials;

public class Start {
  public static void start() {
    Config.SYMBOLS.put("string", config -> new StringCredentialsImpl(
        CredentialsScope.valueOf(config.text("scope")), config.text("id"), null, Secret.fromString(config.text("secret"))));
  }
}
