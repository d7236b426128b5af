package varroa

import java.nio.file.Files
import java.util.logging.Level
import java.util.logging.Logger

/**
 * The sidecar removes only the files that its own process has listed, so one whose object went while it was not
 * running would stay for good. The controller names those, after it has looked in the cluster itself.
 */
class LeftOverFiles {
  private static final Logger LOG = Logger.getLogger('varroa')
  private static final String OUR_NAMES = 'varroa-[a-z0-9.-]+[.]yaml'
  private static final long VALID_MILLIS = 30_000

  /**
   * Whether it removed any. `files` has the digest of each by name, and `asOf` is a time on this cell's clock from
   * before the controller looked. So a late or a replayed request removes nothing, and none removes a newer file.
   */
  static boolean remove(Map request, Given given) {
    long age = System.currentTimeMillis() - request.asOf
    if (age < 0 || age > VALID_MILLIS) {
      return false
    }
    // The chart puts the sidecar's folder first.
    String folder = System.getenv('CASC_JENKINS_CONFIG')?.tokenize(',')?.first()
    def loaded = request.files.findAll { name, digest -> name ==~ OUR_NAMES && digest && given.one('digest', name) == digest }
    folder && loaded.count { name, digest -> removeIfUnchanged(new File(folder, name), digest, request.asOf) }
  }

  private static boolean removeIfUnchanged(File file, String digest, long asOf) {
    try {
      if (file.exists() && file.lastModified() <= asOf && file.getText('UTF-8').contains(digest)) {
        Files.delete(file.toPath())
        LOG.info("Removed $file.name, which the cluster no longer has")
        return true
      }
    } catch (IOException error) {
      LOG.log(Level.WARNING, "$file.name, which the cluster no longer has, was not removed", error)
    }
    false
  }
}
