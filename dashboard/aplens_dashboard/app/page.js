// Streamlit runs this at every drawing.
if (!window.aplensPage) {
  window.aplensPage = true;

  // A restarted aplens has a new secret. Streamlit would blame the network; a reload says what happened.
  setInterval(async () => {
    if (document.querySelector("[data-test-connection-state=CONNECTED]")) return;
    const response = await fetch("/_stcore/health").catch(() => null);
    if (response?.status === 403) location.reload();
  }, 2000);

  // One act is one step of the history, although Streamlit changes the choices and the page in two.
  let hasActed = true;
  for (const type of ["pointerup", "keydown", "input", "drop", "popstate"]) addEventListener(type, () => (hasActed = true), true);
  const push = history.pushState;
  history.pushState = (...entry) => {
    (hasActed ? push : history.replaceState).apply(history, entry);
    hasActed = false;
  };
}
