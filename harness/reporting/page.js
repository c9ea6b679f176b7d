const controls = document.getElementById("controls");
const [search, filter, count] = controls.children;
let batches;

function show() {
  batches ??= Array.from(document.querySelectorAll(".batch"), (batch) => ({
    batch,
    rows: Array.from(batch.querySelectorAll("details, li"), (row) => ({ row, text: row.textContent.toLowerCase() })),
  }));
  const wanted = search.value.trim().toLowerCase();
  let total = 0;
  for (const { batch, rows } of batches) {
    const matches = rows.map(({ row, text }) => text.includes(wanted) && (!filter.value || !!row.closest(`.${filter.value}`)));
    const shown = matches.filter(Boolean).length;
    // Hiding a batch whole spares the browser its rows.
    batch.hidden = !shown;
    if (shown) rows.forEach(({ row }, index) => row.toggleAttribute("hidden", !matches[index]));
    batch.style.containIntrinsicHeight = `${shown * 2}rem`;
    total += shown;
  }
  count.value = `${total.toLocaleString("en")} shown`;
}

controls.addEventListener("input", show);
controls.hidden = false;
