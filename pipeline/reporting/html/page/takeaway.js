// Rows of text and numbers, as a file or on the clipboard. In a spreadsheet, text never opens as a formula.

function delimited(rows, delimiter) {
  const cell = (value) => {
    if (typeof value !== "string") return value ?? "";
    const text = /^\s*[-+=@]/.test(value) ? `'${value}` : value;
    return /[",;\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return rows.map((row) => `${row.map(cell).join(delimiter)}\r\n`).join("");
}

function download(name, rows) {
  // Excel needs the byte-order mark to read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", delimited(rows, ",")], { type: "text/csv" }));
  Object.assign(element("a", ""), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// navigator.clipboard is missing from a page that is served over plain HTTP.
function copy(rows) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", delimited(rows, "\t"));
    event.preventDefault();
  };
  addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  removeEventListener("copy", fill);
  return isCopied;
}

function printAlone(section) {
  section.classList.add("alone");
  addEventListener("afterprint", () => section.classList.remove("alone"), { once: true });
  print();
}
