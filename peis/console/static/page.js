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
