// Each key press becomes an "op" that names its card. The op is kept in localStorage, and sent again
// until the server says that it is saved, so no reload, delay or restart can lose it or move it.

const RESEND_MS = 1500;
const CARDS_KEPT = 160;
const RATED_ELSEWHERE = "You have rated this item in another tab. Press → to keep that rating, or rate it again to replace it.";
const mounted = new WeakMap();

// No clean-up function is returned: Streamlit also calls it when two replies arrive close together,
// which would drop key presses. The card stops by itself once it has left the page.
export default function ({ parentElement, data: [data], setStateValue }) {
  const root = parentElement.querySelector("#card");
  if (!mounted.has(root)) mounted.set(root, mount(root, data));
  mounted.get(root)(data, setStateValue);
}

// One storage key per op, so that tabs never overwrite each other and any later tab can deliver it.
function openOutbox(name) {
  const prefix = `reviewkit:${name}:`;
  const stored = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  const left = stored.map((key) => JSON.parse(localStorage[key])).sort((a, b) => a.at - b.at);
  const ops = new Map(left.map((op) => [op.id, op]));
  let last = 0;
  return {
    list: () => [...ops.values()],
    add(fields) {
      last = Math.max(Date.now(), last + 1);
      const op = { ...fields, id: crypto.getRandomValues(new Uint32Array(3)).join("-").padEnd(8, "-"), at: last };
      ops.set(op.id, op);
      try { localStorage.setItem(prefix + op.id, JSON.stringify(op)); } catch { /* Storage is full: it is still sent. */ }
      return op;
    },
    remove(id) { localStorage.removeItem(prefix + id); return ops.delete(id); },
  };
}

function element(tag, text, ...children) {
  const made = document.createElement(tag);
  made.append(text, ...children);
  return made;
}

function mount(root, { outbox: outboxName, criteria, instructions, pair }) {
  const $ = (id) => root.querySelector(`#${id}`);
  const outbox = openOutbox(outboxName);
  const cards = new Map();
  let server = { done: 0, total: 0, kept: [] }, send, current = null, position = null, active = 0;
  let number = 0, sentAt = 0, since = 0, shown = null, refusal = "", noteTimer;

  const asked = (card) => [...criteria.keys()].filter((index) => card.asked?.includes(criteria[index].id) ?? true);
  const firstOpen = (card) => asked(card).find((index) => !card.ratings[criteria[index].id]) ?? -1;
  const finished = (card) => firstOpen(card) < 0;
  const inOrder = () => [...cards.values()].sort((a, b) => a.position - b.position);
  const before = () => inOrder().findLast((card) => (current ? card.position < position : card.position <= position));
  const after = () => current && inOrder().find((card) => card.position > position);

  function apply(op) {
    const card = cards.get(op.card);
    if (card && op.criterion) card.ratings[op.criterion] = op;
    else if (card) card.note = op.note;
  }

  function sync() {
    sentAt = Date.now();
    const ops = outbox.list().map(({ at, ...op }) => ({ ...op, age: Math.max(0, sentAt - at) / 1000 }));
    send("sync", { number: ++number, ops, position, have: [...cards.keys()] });
  }

  function receive(data, setStateValue) {
    send = setStateValue;
    const reassigned = server.total && !data.trouble && (data.total !== server.total || data.done < server.done);
    server = { ...server, trouble: "", ...data };
    data.saved.forEach(outbox.remove);
    for (const [id, why] of Object.entries(data.rejected)) if (outbox.remove(id)) refusal = `Not saved: ${why}`;
    for (const sent of data.cards) {
      const known = cards.get(sent.id);
      if (known || sent.html) {
        cards.set(sent.id, Object.assign(known ?? {}, sent, { html: known?.html ?? sent.html, stored: finished(sent) }));
      }
    }
    outbox.list().forEach(apply);
    // Forget cards that went to someone else, or that another tab finished. Those still wanted come again.
    const held = cards.size, fresh = [current?.id, ...data.cards.map((card) => card.id)];
    for (const card of cards.values()) {
      if (data.finished.includes(card.id)) card.stored = true;
      if ((reassigned || (card.stored && !finished(card))) && !fresh.includes(card.id)) cards.delete(card.id);
    }
    const forgot = cards.size < held;
    if (cards.size > CARDS_KEPT) {
      const byDistance = inOrder().sort((a, b) => Math.abs(a.position - position) - Math.abs(b.position - position));
      for (const card of byDistance.slice(CARDS_KEPT / 2)) cards.delete(card.id);
    }
    if (!current) advance();
    draw();
    if (forgot || (!number && outbox.list().length)) sync();
  }

  function open(card) {
    current = card ?? null;
    position = card?.position ?? position ?? inOrder().at(-1)?.position ?? null;
    active = card ? Math.max(asked(card)[0], firstOpen(card)) : 0;
    since = performance.now();
  }

  function advance() {
    const waiting = inOrder().filter((card) => !finished(card));
    open(waiting.find((card) => card.position > position) ?? waiting[0]);
  }

  function rate(index, { outcome, value }) {
    const seconds = (performance.now() - since) / 1000;
    apply(outbox.add({ card: current.id, criterion: criteria[index].id, outcome, value, seconds }));
    since = performance.now();
    refusal = "";
  }

  function choose(index, level) {
    const correcting = finished(current);
    if (correcting && current.practice) return;
    rate(index, level);
    if (!finished(current)) active = firstOpen(current);
    else if (correcting && index < asked(current).at(-1)) active = asked(current).find((next) => next > index);
    else if (!current.practice) advance();
  }

  const actions = {
    arrowleft: () => before() && open(before()),
    arrowright: () => (after() ? open(after()) : advance()),
    arrowup: () => { if (current) active = asked(current).findLast((index) => index < active) ?? active; },
    arrowdown: () => { if (current) active = asked(current).find((index) => index > active) ?? active; },
    s() {
      while (current && !finished(current)) rate(firstOpen(current), { outcome: "skipped", value: null });
      advance();
    },
    t: () => $("typed").setAttribute("aria-pressed", root.classList.toggle("as-typed")),
    n: () => $("note").focus(),
  };

  // The next item is painted first; talking to the server can wait for that frame.
  function act(action) {
    action();
    draw();
    requestAnimationFrame(() => setTimeout(sync));
  }

  function onKey(event) {
    if (!root.isConnected || !criteria.length) return;
    const target = event.composedPath()[0];
    if (target === $("note") && (event.key === "Escape" || (event.key === "Enter" && !event.shiftKey && !event.isComposing))) {
      event.preventDefault();
      return root.focus({ preventScroll: true });
    }
    // A held Enter would press the focused button on one unread item after another.
    if (event.key === "Enter" && event.repeat && root.contains(target) && target !== $("note")) return event.preventDefault();
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches?.("input, textarea, select")) return;
    const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.toLowerCase();
    const level = current && criteria[active].levels.find((each) => each.key === key);
    const scrolls = criteria.length === 1 && ["arrowup", "arrowdown"].includes(key);
    if (scrolls || (!level && !Object.hasOwn(actions, key))) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) act(level ? () => choose(active, level) : actions[key]);
  }

  function draw() {
    const waiting = outbox.list();
    const unsent = [...new Set(waiting.map((op) => cards.get(op.card)))].filter((c) => c && !c.stored && finished(c));
    const done = Math.min(server.total, server.done + unsent.length);
    Object.assign($("progress"), { max: server.total || 1, value: done });
    $("count").textContent = `${done} of ${server.total} done`;
    const unsafe = waiting.filter((op) => !server.kept.includes(op.id));
    const late = unsafe.length && Date.now() - unsafe[0].at > 2 * RESEND_MS;
    $("saved").textContent = late ? `${unsafe.length} kept in this browser until the server answers` : unsafe.length ? "Saving…" : "✓ Saved";
    $("saved").classList.toggle("waiting", unsafe.length > 0);
    // It is not taken off the screen, since a key on its way down would land on the next item.
    const elsewhere = current?.stored && !finished(current) ? RATED_ELSEWHERE : "";
    $("trouble").hidden = !($("trouble").textContent = server.trouble || refusal || elsewhere);
    $("work").hidden = $("skip").disabled = $("next").disabled = !current;
    $("back").disabled = !before();
    $("bar").hidden = !criteria.length;
    $("message").hidden = Boolean(current) || !criteria.length;
    $("message").textContent = done === server.total ? "That was the last one. Thank you." : "Waiting for the next item…";
    root.dataset.card = current?.id ?? "";
    if (!current) return void (shown = null);
    $("practice").hidden = !current.practice;
    $("practice").textContent = finished(current) ? "Practice: compare your answer with the experts’, then press → or Next." : "Practice: this one does not count. Rate it to see what the experts said.";
    if (shown?.card !== current) {
      $("item").innerHTML = current.html;
      $("note").value = current.note;
      if (root.getBoundingClientRect().top < 0) root.scrollIntoView();
    }
    fieldsets.forEach((fieldset, index) => {
      const { id, name, levels } = criteria[index], rating = current.ratings[id];
      fieldset.hidden = !asked(current).includes(index);
      fieldset.setAttribute("aria-current", fieldset.classList.toggle("active", index === active));
      fieldset.querySelector("output").textContent = current.said[id] ?? "";
      fieldset.firstChild.textContent = rating?.outcome === "skipped" ? `${name} (skipped)` : name;
      fieldset.querySelectorAll("button").forEach((button, place) => {
        button.setAttribute("aria-pressed", rating?.outcome === levels[place].outcome && rating.value === levels[place].value);
      });
    });
    if (shown && shown.active !== active) fieldsets[active].scrollIntoView({ block: "nearest" });
    shown = { card: current, active };
  }

  const fieldsets = criteria.map((criterion, index) => {
    const buttons = criterion.levels.map((level) => {
      const button = element("button", element("kbd", level.key), element("span", element("b", level.label), ` ${level.description}`));
      // The second half of a double click would land on the next item, unread.
      button.onclick = (event) => event.detail < 2 && act(() => choose(index, level));
      return button;
    });
    return element("fieldset", element("legend", criterion.name), element("p", criterion.guidance), element("output", ""), ...buttons);
  });
  $("criteria").replaceChildren(...fieldsets);
  $("instructions").hidden = !instructions;
  $("instructions").open = true;
  $("instructions").lastChild.textContent = instructions;
  if (pair) $("typed").lastChild.textContent = "Differences";
  for (const button of $("actions").children) {
    button.onclick = (event) => (event.detail < 2 || button.id !== "skip") && act(actions[button.dataset.key]);
  }
  $("note").oninput = () => {
    for (const op of outbox.list()) if (op.card === current.id && !op.criterion) outbox.remove(op.id);
    apply(outbox.add({ card: current.id, note: $("note").value.toWellFormed() }));
    draw();
    clearTimeout(noteTimer);
    noteTimer = setTimeout(sync, 300);
  };
  $("item").onclick = $("item").onmouseover = ({ target, type }) => {
    if (!target.matches(".cite")) return;
    for (const passage of target.closest(".scope").querySelectorAll(".passage")) {
      const cited = passage.classList.toggle("cited", passage.dataset.number === target.dataset.passage);
      if (cited && type === "click") passage.scrollIntoView({ block: "nearest" });
    }
  };

  window.addEventListener("keydown", onKey, true);
  window.addEventListener("focus", sync); // to learn what was rated in another tab meanwhile
  const timer = setInterval(() => {
    if (!root.isConnected) {
      window.removeEventListener("keydown", onKey, true);
      window.removeEventListener("focus", sync);
      return clearInterval(timer);
    }
    const unanswered = outbox.list().length || server.trouble || (!current && server.done < server.total);
    if (unanswered && Date.now() - sentAt >= RESEND_MS) { sync(); draw(); }
  }, RESEND_MS / 3);
  root.focus({ preventScroll: true });
  return receive;
}
