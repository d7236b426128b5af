// The one Job DSL script of a cell. JCasC runs it at the end of each load, with the data of all our files
// as its variables. It hands them to the runtime, which it compiles first if that is new or has changed.
//
// No file of the runtime may hold a dollar sign and a brace together, since JCasC would replace them.

import java.util.logging.Level
import java.util.logging.Logger
import jenkins.model.Jenkins

def cell = Jenkins.get()
def given = binding.variables.findAll { it.key.startsWith('varroa.') }
def sources = given.findAll { it.key.startsWith('varroa.source.') }
def held = 'The varroa-gitops runtime did not start. The log says why.'

synchronized (cell.actions) {
  def earlier = cell.actions.find { it.urlName == 'varroa-cell' }?.@runtime
  if (earlier?.sources == sources) {
    earlier.load(given)
    return
  }
  try {
    // A Job DSL script sees only the plugins that Job DSL depends on. This class loader sees them all.
    def loader = new GroovyClassLoader(cell.pluginManager.uberClassLoader)
    ['Given', 'Failures', 'BuildRules', 'Endpoints', 'LeftOverFiles', 'CellRuntime'].each {
      loader.parseClass((String) sources['varroa.source.' + it], it + '.groovy')
    }
    loader.loadClass('varroa.CellRuntime').newInstance().start(loader, sources, given, earlier)
    if (cell.quietDownReason == held) {
      cell.doCancelQuietDown()
    }
  } catch (Throwable error) {
    if (earlier != null) {
      throw error
    }
    // An error here would stop the boot. Jenkins comes up instead, and starts no build, which would run as SYSTEM.
    Logger.getLogger('varroa').log(Level.SEVERE, held, error)
    cell.doQuietDown(false, 0, held, false)
  }
}
