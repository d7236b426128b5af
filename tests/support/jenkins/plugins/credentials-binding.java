package standin.credentialsbinding;

public class Start {
  public static void start() {
    Step.ALL.put("string", (build, argument, body) -> argument);
    Step.ALL.put("withCredentials", (build, argument, body) -> {
      for (Map<String, Object> binding : (List<Map<String, Object>>) argument) {
        String id = binding.get("credentialsId").toString();
        StringCredentialsImpl found = CredentialsProvider.findCredentialById(id, StringCredentialsImpl.class, build.run);
        if (found == null) throw new IOException("Could not find credentials entry with ID '" + id + "'");
        build.env.put(binding.get("variable").toString(), found.getSecret().getPlainText());
      }
      return body.call();
    });
  }
}
