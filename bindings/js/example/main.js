import { isaName, logSoftmax, softmax } from "smxpack";

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const table = /** @type {HTMLTableSectionElement} */ (document.querySelector("tbody"));
const alert = /** @type {HTMLElement} */ (document.querySelector("[role=alert]"));

function update() {
  table.replaceChildren();
  alert.textContent = "";
  try {
    const logits = Float32Array.from(form.logits.value.match(/[^\s,]+/g) ?? [], Number);
    const options = { temperature: form.temperature.valueAsNumber };
    const probabilities = softmax(logits, options), logarithms = logSoftmax(logits, options);
    for (const [i, probability] of probabilities.entries()) {
      const row = table.insertRow();
      for (const column of [logits, probabilities, logarithms]) row.insertCell().append(`${column[i]?.toPrecision(5)}`);
      row.insertCell().append(Object.assign(document.createElement("meter"), { value: probability || 0 }));
    }
  } catch (error) {
    alert.textContent = String(error);
  }
}

form.addEventListener("input", update);
document.querySelector("footer")?.append(`Kernels: ${isaName()}`);
update();
