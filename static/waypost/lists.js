// Add and Remove in a list of inputs. Without this script, the server answers the same buttons.

const rowsOf = (list) => [...list.querySelectorAll("li")];
const inputOf = (row) => row.querySelector("input, textarea");

function renumber(list) {
  const rows = rowsOf(list);
  rows.forEach((row, index) => {
    for (const part of row.querySelectorAll("[aria-label]")) {
      part.setAttribute("aria-label", part.getAttribute("aria-label").replace(/\d+$/, index + 1));
    }
  });
  list.querySelector("[data-add]").disabled = rows.length >= Number(list.dataset.most);
}

function addRow(list) {
  const last = rowsOf(list).at(-1);
  const row = last.cloneNode(true);
  inputOf(row).value = "";
  last.after(row);
  return row;
}

// The only row is emptied instead, and an empty row is no entry. Gives the row that takes its place.
function removeRow(row) {
  const neighbour = row.nextElementSibling ?? row.previousElementSibling;
  if (neighbour) row.remove();
  else inputOf(row).value = "";
  return neighbour ?? row;
}

export function makeRoom(field, count) {
  const list = field.querySelector("[data-most]");
  if (!list) return;
  for (const row of rowsOf(list).slice(count)) removeRow(row);
  while (rowsOf(list).length < count) addRow(list);
  renumber(list);
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-add], [data-remove]");
  const list = button?.closest("[data-most]");
  if (!list) return;
  event.preventDefault();
  // The next entry's Remove moves under the pointer, where the second half of a double click lands.
  if ("remove" in button.dataset && event.detail > 1) return;
  const row = "add" in button.dataset ? addRow(list) : removeRow(button.closest("li"));
  renumber(list);
  inputOf(row).focus();
  list.dispatchEvent(new Event("input", { bubbles: true }));
});
