// The cookie has the token now, so it need not stay in the address bar or the history.
history.replaceState(null, "", location.pathname);

function switchTheme() {
  Quasar.Dark.toggle();
  localStorage.setItem("peis-dark", Quasar.Dark.isActive);
}

addEventListener("load", () => {
  const dark = localStorage.getItem("peis-dark");
  if (dark) Quasar.Dark.set(dark === "true");
});

// When its token ends, the page must not go on showing what it had. A reload gives the reason in its place.
const tokenWatch = setInterval(async () => {
  if (window.socket?.connected !== false) return;
  const answer = await fetch("/api/token").catch(() => null);
  if (answer?.status !== 401) return;
  clearInterval(tokenWatch); // each further reload would cancel a slow one
  document.body.style.display = "none";
  location.reload();
}, 200);
