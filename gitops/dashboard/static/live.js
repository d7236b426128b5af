"use strict";
// The pages work without this. It keeps them current, copies snippets, and follows a login link.

// The token is in the fragment, which a browser sends to no server and no log.
const login = document.getElementById("login");
const linked = new URLSearchParams(location.hash.slice(1)).get("token");
if (login && linked) {
  history.replaceState(null, "", location.pathname);
  login.elements.token.value = linked;
  login.submit();
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  getSelection().selectAllChildren(target.previousElementSibling);
  await navigator.clipboard?.writeText(target.previousElementSibling.textContent);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

if ("live" in document.body.dataset) {
  // The server sends something every ten seconds, so a longer silence is a dead connection.
  const SILENCE = 25000;
  let source, watchdog, shown, latest = 0, refreshed = Date.now();

  const setOffline = (offline) => {
    document.getElementById("offline").hidden = !offline;
    document.body.classList.toggle("stale", offline);
  };

  const refresh = async () => {
    const turn = ++latest;
    refreshed = Date.now();
    const response = await fetch(location.href).catch(() => null);
    if (response?.redirected) return location.reload();
    const fetched = response && new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
    if (turn !== latest) return;
    setOffline(!fetched || response.status >= 500);
    if (!fetched || response.status >= 500 || fetched.outerHTML === shown) return;
    shown = fetched.outerHTML;
    // Whoever is moving through the page by keyboard keeps their place.
    const focusable = () => [...document.querySelectorAll("#live a, #live button")];
    const focused = focusable().indexOf(document.activeElement);
    document.getElementById("live").replaceWith(fetched);
    focusable()[focused]?.focus({ preventScroll: true });
  };

  const heard = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => { setOffline(true); connect(); }, SILENCE);
  };

  const connect = () => {
    source?.close();
    source = new EventSource("/api/v1/events");
    source.addEventListener("changed", () => { heard(); refresh(); });
    // Ages are rendered on the server, so a quiet page is fetched again now and then.
    source.addEventListener("alive", () => { heard(); if (Date.now() - refreshed > 60000) refresh(); });
    source.addEventListener("error", () => setOffline(true));
    heard();
  };

  // A browser allows six connections to a host, so a tab in the background gives its own up.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) { source.close(); clearTimeout(watchdog); } else connect();
  });
  shown = document.getElementById("live").outerHTML;
  connect();
}
