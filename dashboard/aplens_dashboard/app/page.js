// Streamlit runs this at every drawing.
if (!window.aplensPage) {
  window.aplensPage = true;

  // A restarted aplens has a new secret. Streamlit would blame the network; a reload says what happened.
  setInterval(async () => {
    if (document.querySelector("[data-test-connection-state=CONNECTED]")) return;
    const response = await fetch("/_stcore/health").catch(() => null);
    if (response?.status === 403) location.reload();
  }, 2000);

  // A removed row makes room for the next, whose button the second click of a slow double click would hit.
  let removed = null;
  addEventListener("click", (event) => {
    if (!event.target.closest("[class*=st-key-remove-] button") || !event.detail) return;
    const isRepeat = removed && event.timeStamp - removed.timeStamp < 800 && Math.abs(event.clientY - removed.clientY) < 8;
    if (isRepeat) event.stopPropagation();
    else removed = event;
  }, true);

  // One act is one step of the history, although Streamlit changes the choices and the page in two.
  let hasActed = true;
  for (const type of ["pointerup", "keydown", "input", "drop", "popstate"]) addEventListener(type, () => (hasActed = true), true);
  const push = history.pushState;
  history.pushState = (...entry) => {
    (hasActed ? push : history.replaceState).apply(history, entry);
    hasActed = false;
  };
}
