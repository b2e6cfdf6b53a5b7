// Copying to the clipboard.

/**
 * Says on the button that it has. Browsers give no clipboard to a page that comes over the network without TLS.
 * @param {HTMLElement} button
 * @param {string} text
 */
export async function copy(button, text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    prompt("Copy this:", text);
    return;
  }
  const label = (button.dataset.label ??= button.textContent ?? "");
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = label), 1500);
}
