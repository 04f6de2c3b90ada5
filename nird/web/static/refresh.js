// Replaces a live page's content every few seconds, and says so when it cannot.
const SECONDS = 5;
const banner = document.getElementById("offline");
let updated = new Date();

async function refresh() {
  try {
    const url = location.origin + location.pathname + location.search;
    const response = await fetch(url, { signal: AbortSignal.timeout(2000 * SECONDS) });
    if (!response.ok) throw new Error(`The server answers with error ${response.status}.`, { cause: response });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      // Parts that did not change keep their focus and their selected text.
      if (!part.isEqualNode(fresh)) part.replaceWith(fresh);
    }
    updated = new Date();
    banner.hidden = true;
  } catch (error) {
    const cause = error.cause instanceof Response ? error.message : "Cannot reach the server.";
    banner.textContent = `${cause} This page is from ${updated.toLocaleString()}. Trying again…`;
    banner.hidden = false;
  }
  document.body.classList.toggle("stale", !banner.hidden);
}

async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, 1000 * SECONDS);
}

setTimeout(keepFresh, 1000 * SECONDS);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
