// The root key `jobs`, and as much of the DSL as our first release used.
import groovy.lang.*;

package javaposse.jobdsl.plugin;

/** A script collects its items, and they are written once it has ended. */
public abstract class JenkinsJobParent extends Script {
  private final Map<String, String> xmlByName = new TreeMap<>();

  public static void _run(String text, Map<String, String> variables) throws IOException {
    JenkinsJobParent script = CachingLoader.script(JenkinsJobParent.class, text, "script");
    script.setBinding(new Binding(new LinkedHashMap<>(variables)));
    script.getBinding().setVariable("out", System.out);
    script.getBinding().setVariable("jobFactory", script);
    script.run();
    for (Map.Entry<String, String> item : script.xmlByName.entrySet()) write(item.getKey(), item.getValue());
  }

  /** At boot no item is loaded yet, so each top-level one is created again over its directory. */
  private static void write(String path, String body) throws IOException {
    InputStream xml = new ByteArrayInputStream(("<?xml version='1.0' encoding='UTF-8'?>" + body).getBytes(UTF_8));
    int slash = path.lastIndexOf('/');
    if (Jenkins.get().getItemByFullName(path) instanceof AbstractItem item) {
      item.updateByXml(new javax.xml.transform.stream.StreamSource(xml));
    } else {
      Object parent = slash < 0 ? Jenkins.get() : Jenkins.get().getItemByFullName(path.substring(0, slash));
      ((ModifiableTopLevelItemGroup) parent).createProjectFromXML(path.substring(slash + 1), xml);
    }
  }

  public void folder(String name) { xmlByName.put(name, "<com.cloudbees.hudson.plugins.folder.Folder/>"); }

  public void folder(String name, Closure<?> block) {
    Calls calls = new Calls(block);
    String clouds = ((List<?>) calls.arguments.get("permittedClouds")).stream().map(each -> "<string>" + each + "</string>").collect(Collectors.joining());
    xmlByName.put(name, """
        <com.cloudbees.hudson.plugins.folder.Folder>
          <displayName>%s</displayName>
          <properties><data><org.csanchez.jenkins.plugins.kubernetes.KubernetesFolderProperty>
            <permittedClouds>%s</permittedClouds>
          </org.csanchez.jenkins.plugins.kubernetes.KubernetesFolderProperty></data></properties>
        </com.cloudbees.hudson.plugins.folder.Folder>""".formatted(calls.text("displayName"), clouds));
  }

  public void pipelineJob(String name, Closure<?> block) {
    Calls calls = new Calls(block);
    xmlByName.put(name, """
        <org.jenkinsci.plugins.workflow.job.WorkflowJob>
          <properties/>
          <definition class="org.jenkinsci.plugins.workflow.cps.CpsScmFlowDefinition">
            <scriptPath>%s</scriptPath>
            <scm class="hudson.plugins.git.GitSCM">
              <userRemoteConfigs><hudson.plugins.git.UserRemoteConfig>
                <url>%s</url><credentialsId>%s</credentialsId>
              </hudson.plugins.git.UserRemoteConfig></userRemoteConfigs>
              <branches><hudson.plugins.git.BranchSpec><name>%s</name></hudson.plugins.git.BranchSpec></branches>
            </scm>
          </definition>
        </org.jenkinsci.plugins.workflow.job.WorkflowJob>"""
        .formatted(calls.text("scriptPath"), calls.text("url"), calls.text("credentials"), calls.text("branch")));
  }

  public void multibranchPipelineJob(String name, Closure<?> block) {
    Calls calls = new Calls(block);
    xmlByName.put(name, """
        <org.jenkinsci.plugins.workflow.multibranch.WorkflowMultiBranchProject>
          <orphanedItemStrategy class="com.cloudbees.hudson.plugins.folder.computed.DefaultOrphanedItemStrategy">
            <pruneDeadBranches>false</pruneDeadBranches>
          </orphanedItemStrategy>
          <sources><data><jenkins.branch.BranchSource><source class="jenkins.plugins.git.GitSCMSource">
            <id>%s</id><remote>%s</remote><credentialsId>%s</credentialsId>
          </source></jenkins.branch.BranchSource></data></sources>
          <factory class="org.jenkinsci.plugins.workflow.multibranch.WorkflowBranchProjectFactory">
            <scriptPath>%s</scriptPath>
          </factory>
        </org.jenkinsci.plugins.workflow.multibranch.WorkflowMultiBranchProject>"""
        .formatted(calls.text("id"), calls.text("remote"), calls.text("credentialsId"), calls.text("scriptPath")));
  }

  /** The argument of each call in a block and in those inside it. */
  public static class Calls extends GroovyObjectSupport {
    final Map<String, Object> arguments = new HashMap<>();

    Calls(Closure<?> block) { invokeMethod("", new Object[] {block}); }

    public Object invokeMethod(String name, Object given) {
      if (!(((Object[]) given)[0] instanceof Closure<?> block)) return arguments.put(name, ((Object[]) given)[0]);
      block.setDelegate(this);
      block.setResolveStrategy(Closure.DELEGATE_FIRST);
      return block.call();
    }

    /** Only the characters of markup are escaped. */
    String text(String name) { return arguments.getOrDefault(name, "").toString().replace("&", "&amp;").replace("<", "&lt;"); }
  }
}

package standin.jobdsl;

public class Start {
  /** The dry run skips all of it. A script sees the variables that came before it, and one that fails ends the load. */
  public static void start() {
    Config.ROOTS.put("jobs", (node, resolver) -> () -> {
      Map<String, String> variables = new HashMap<>(System.getenv());
      for (Object each : Config.as(List.class, node)) {
        Config entry = Config.of(each, resolver), provided = entry.map("providedEnv");
        provided.entries().keySet().forEach(name -> variables.put(name, provided.text(name)));
        if (entry.has("providedEnv")) continue;
        try {
          JenkinsJobParent._run(entry.text("script"), variables);
        } catch (Exception | LinkageError error) {
          throw new ConfiguratorException("Failed to execute script with hash " + entry.text("script").hashCode(), error);
        }
      }
    });
  }
}
