import groovy.lang.*;

package org.jenkinsci.plugins.workflow.cps;

/** Plain Groovy, with no sandbox. A method that it does not have is a step. */
public abstract class CpsScript extends Script {
  private Build build;

  public static void _run(String text, Build build) {
    CpsScript script = CachingLoader.script(CpsScript.class, text, "Script1.groovy");
    script.build = build;
    script.getBinding().setVariable("env", build.env);
    script.run();
  }

  /** The step, in seconds, and not Groovy's own method. */
  public Object sleep(long seconds) { return methodMissing("sleep", new Object[] {seconds}); }

  public Object methodMissing(String name, Object given) {
    List<Object> arguments = new ArrayList<>(Arrays.asList((Object[]) given));
    Closure<Object> body = arguments.get(arguments.size() - 1) instanceof Closure<?> ? (Closure<Object>) arguments.remove(arguments.size() - 1) : null;
    if (!Step.ALL.containsKey(name)) throw new NoSuchMethodError("No such DSL method '" + name + "'");
    build.listener.getLogger().println("[Pipeline] " + name);
    return Do.get(() -> Step.ALL.get(name).run(build, arguments.isEmpty() ? null : arguments.get(0), body));
  }
}

public class CpsFlowDefinition extends FlowDefinition {
  private final String script;
  private final boolean sandbox;

  public CpsFlowDefinition(String script, boolean sandbox) {
    this.script = script;
    this.sandbox = sandbox;
  }

  public String _script() throws IOException {
    if (!sandbox) throw new IOException("script not yet approved for use");
    return script;
  }
}

public class CpsScmFlowDefinition extends FlowDefinition {
  private final SCM scm;
  private final String scriptPath;

  public CpsScmFlowDefinition(SCM scm, String scriptPath) {
    this.scm = scm;
    this.scriptPath = scriptPath.trim();
  }

  public SCM getScm() { return scm; }
  public String getScriptPath() { return scriptPath; }
  public String _script() throws IOException { return scm._jenkinsfile(); }
  public Map<String, Object> _describe() { return scm._describe(); }
}

package standin.workflowcps;

public class Start {
  public static void start() {
    Build.interpreter = CpsScript::_run;
    Step.ALL.put("echo", (build, text, body) -> { build.listener.getLogger().println(text); return null; });
    Step.ALL.put("sleep", (build, seconds, body) -> { Thread.sleep(1000 * (Long) seconds); return null; });
    Step.ALL.put("hold", (build, name, body) -> { Gate.pass(name.toString()); return null; });
  }
}
