// What the whole page needs: its address, its theme, the keyboard's focus, and leaving when its token ends.
import { hear } from "/static/connection.js";

// The cookie has the token now, so it need not stay in the address bar or the history.
const address = new URL(location);
if (address.searchParams.has("token")) {
  sessionStorage.clear(); // its outcomes may be another token's
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

// The server asks this before each drawing, and draws nothing for a hidden tab.
window.look = (run, time) => {
  if (document.hidden) return 0;
  if (run) hear(run, time);
  return document.documentElement.clientWidth;
};
document.addEventListener("visibilitychange", () => emitEvent("wake"));

const tellPlace = () => emitEvent("place", location.pathname + location.search);
addEventListener("popstate", tellPlace);
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.href !== location.href) history.pushState(null, "", link.href);
  tellPlace();
});

// The focus goes into the inspector as it opens, and back when it closes.
let opener = null;
window.enterInspector = () => {
  const inspector = document.querySelector(".inspector");
  if (!inspector.contains(document.activeElement)) opener = document.activeElement;
  requestAnimationFrame(() => inspector.focus({ preventScroll: true }));
};
window.leaveInspector = () => opener?.focus({ preventScroll: true });

addEventListener("load", () => {
  const dark = localStorage.getItem("peis-dark");
  if (dark) Quasar.Dark.set(dark === "true");
});

// When its token ends, the page must not go on showing what it had. A reload gives the reason in its place.
let isAsking = false;
const tokenWatch = setInterval(async () => {
  if (window.socket?.connected !== false || isAsking) return;
  isAsking = true;
  const answer = await fetch("/api/token", { signal: AbortSignal.timeout(2000) }).catch(() => null);
  isAsking = false;
  if (answer?.status !== 401) return;
  clearInterval(tokenWatch); // each further reload would cancel a slow one
  document.body.style.display = "none";
  sessionStorage.clear();
  location.reload();
}, 200);
