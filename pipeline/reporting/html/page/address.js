// The address names the page. After its # come a section and the reader's choices: #rules-1&rules-1.search=tea
// So a reload, a bookmark, a new tab and Back all show what it names.

function parsed(hash) {
  const choices = new URLSearchParams(hash.slice(1));
  const [first = ""] = choices.keys();
  if (!first.includes(".")) choices.delete(first);
  return { place: first.split(".")[0], choices };
}

const written = ({ place, choices }) => `#${[place, String(choices)].filter(Boolean).join("&")}`;

// The address of a section with just these choices.
function addressOf(place, values) {
  const choices = new URLSearchParams(Object.entries(values).map(([name, value]) => [`${place}.${name}`, value]));
  return written({ place, choices });
}

const itemAddress = (caption) => addressOf("lookup-1", { item: caption });

let address = parsed(location.hash);

const recalled = (section, name) => address.choices.get(`${section.id}.${name}`) ?? "";
const choicesIn = (place) => [...address.choices].filter(([name]) => name.startsWith(`${place}.`));

function record(method, state, url) {
  try {
    history[method](state, "", url);
  } catch {
    // A mail program's preview may have no address or history.
  }
}

// The parts of the page that follow the address. Each knows which choices it last drew.
const views = [];

function redraw() {
  for (const view of views) {
    const choices = JSON.stringify(choicesIn(view.section.id));
    if (view.choices !== choices) view.draw();
    view.choices = choices;
  }
  markOverflow();
}

// `draw` must show the section's choices, as `recalled` gives them. It is called whenever they change.
function follow(section, draw) {
  views.push({ section, draw, choices: null });
}

// The only way to change what a section shows. An empty value takes that choice back.
function choose(section, values) {
  for (const [name, value] of Object.entries(values)) {
    if (value) address.choices.set(`${section.id}.${name}`, value);
    else address.choices.delete(`${section.id}.${name}`);
  }
  address.place = section.id;
  record("replaceState", history.state, written(address));
  redraw();
}

// Ties a form's fields to the choices of the same names. It gives the function that fills them in.
function bindForm(form, prefix = "") {
  const section = form.closest("section");
  const fields = all("input, select", form);
  const property = (field) => (field.type === "checkbox" ? "checked" : "value");
  const set = (valueOf) =>
    choose(section, Object.fromEntries([...fields.map((it) => [prefix + it.name, valueOf(it)]), [`${prefix}page`, ""]]));
  form.addEventListener("input", () => set((it) => (it.type === "checkbox" ? it.checked && "yes" : it.value)));
  form.addEventListener("reset", () => set(() => ""));
  return () => {
    for (const field of fields) {
      const value = recalled(section, prefix + field.name);
      // Setting a field that is being typed in would move its caret, or drop the point of "0.".
      if (field[property(field)] !== value) field[property(field)] = value;
      if (field.selectedIndex < 0) field.selectedIndex = 0;
    }
  };
}
