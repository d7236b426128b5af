package varroa

/** What our files held in one load of JCasC. Each entry is a text, named `varroa.<kind>.<name>`. */
class Given {
  private final Map<String, Map<String, String>> kinds = [:]

  Given(Map<String, String> entries) {
    for (entry in entries) {
      def parts = entry.key.split('\\.', 3)
      if (parts.length == 3) {
        kinds.get(parts[1], new TreeMap()).put(parts[2], entry.value)
      }
    }
  }

  /** By name. */
  Map<String, String> all(String kind) {
    kinds.get(kind) ?: [:]
  }

  String one(String kind, String name) {
    all(kind).get(name)
  }

  /** A tenant's two files come and go one at a time, and either shows that it is here. */
  boolean hasTenant(String team) {
    one('tenant', team) != null || one('secrets', team) != null
  }

  Set<String> teams() {
    new TreeSet(all('tenant').keySet() + all('secrets').keySet())
  }
}
