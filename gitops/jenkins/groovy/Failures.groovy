package varroa

import java.util.logging.Level
import java.util.logging.Logger

/** Thrown for what cannot be done, with a message that is complete as it is. */
class Refusal extends Exception {
  Refusal(String message) { super(message) }
}

/** Thrown for what will be done once some builds have ended. */
class NotYet extends Exception {
  NotYet(String message) { super(message) }
}

/** What went wrong for one tenant in one pass. */
class Failures {
  private static final int MOST = 20
  private static final int LONGEST = 600

  final List<Map> entries = []
  private final String team

  Failures(String team) { this.team = team }

  /** Runs the step. If it fails, that is recorded and the caller goes on. */
  void attempt(String item, Closure step) {
    try {
      step()
    } catch (Throwable error) {
      Logger.getLogger('varroa').log(Level.FINE, "$item of $team failed", error)
      if (entries.size() < MOST) {
        entries << [team: team, item: item, message: describe(error), waiting: error instanceof NotYet]
      }
    }
  }

  /** The messages of an error and its causes, on one line. */
  static String describe(Throwable error) {
    if (error instanceof Refusal || error instanceof NotYet) {
      return error.message
    }
    def messages = []
    for (def cause = error; cause != null && messages.size() < 5; cause = cause.cause) {
      // A parser indents the source lines that it quotes by four spaces, and those may hold a secret.
      def lines = (cause.message ?: '').readLines().findAll { !it.startsWith('    ') }
      messages << (lines*.trim().join(' ') ?: cause.getClass().simpleName)
    }
    def distinct = messages.inject([]) { kept, next -> kept.any { it.contains(next) } ? kept : kept << next }
    distinct.join(': ').take(LONGEST)
  }
}
