// A restarted aplens has a new secret. Streamlit would blame the network; a reload says what happened.
window.aplensWatch ??= setInterval(async () => {
  if (document.querySelector("[data-test-connection-state=CONNECTED]")) return;
  const response = await fetch("/_stcore/health").catch(() => null);
  if (response?.status === 403) location.reload();
}, 2000);
