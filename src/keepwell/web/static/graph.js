// The graph page: its pointer, keyboard, search and filters.

import { Forces } from "./forces.js";
import { Picture } from "./picture.js";

const LISTED = 8;
const HEAD_START_MS = 150;

const root = document.querySelector(".graph");
const canvas = root.querySelector("canvas");
const data = JSON.parse(root.querySelector("script").textContent);

const nodes = data.nodes.map(([id, label, obsolete], index) => ({ id, label, obsolete, index, neighbours: new Set() }));
const indexOf = new Map(nodes.map(({ id, index }) => [id, index]));
const edges = data.edges.map(([from, to, type]) => ({ from: indexOf.get(from), to: indexOf.get(to), type }));
for (const { from, to } of edges) {
  nodes[from].neighbours.add(to);
  nodes[to].neighbours.add(from);
}

const forces = new Forces(nodes.map((node) => node.neighbours), edges);
const picture = new Picture(canvas, nodes, edges, forces);
const filters = [...root.querySelectorAll(".legend input")];
const addressOf = (node) => root.dataset.entries + node.id;
const shows = { labels: true, motion: true };
let [focus, matches, following, frame] = [null, null, true, 0];

function redraw() {
  frame ||= requestAnimationFrame(() => {
    frame = 0;
    if (forces.moving && shows.motion) {
      forces.step();
      redraw();
    }
    if (following) picture.fit();
    const hidden = new Set(filters.filter((box) => !box.checked).map((box) => box.value));
    picture.draw(hidden, focus ? around(focus, hidden) : matches, focus, shows.labels);
  });
}

function around(node, hidden) {
  const own = edges.filter(({ from, to, type }) => !hidden.has(type) && (from === node.index || to === node.index));
  return new Set([node, ...own.flatMap(({ from, to }) => [nodes[from], nodes[to]])]);
}

function setFocus(node) {
  if (focus === node) return;
  focus = node;
  canvas.classList.toggle("pointing", node !== null);
  redraw();
}

/** Once the person moves the camera, it stops following the layout. */
function steer(move) {
  following = false;
  move();
  redraw();
}

const pointers = new Map();
let press = null;

canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
  const node = picture.nodeAt(event.offsetX, event.offsetY);
  // A finger cannot hover, so its first tap focuses and its second opens.
  press = { node, opens: event.button === 0 && (event.pointerType !== "touch" || node === focus), travelled: 0 };
  setFocus(node);
});

canvas.addEventListener("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
  if (!pointers.has(pointerId)) return setFocus(picture.nodeAt(x, y));
  const [fromX, fromY] = pointers.get(pointerId);
  const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
  pointers.set(pointerId, [x, y]);
  press.travelled += Math.hypot(x - fromX, y - fromY);
  if (press.travelled < 4) return;
  steer(() => {
    if (other) {
      picture.zoom(Math.hypot(x - other[0], y - other[1]) / Math.hypot(fromX - other[0], fromY - other[1]) || 1, ...other);
    } else if (press.node) {
      forces.held = press.node.index;
      [forces.x[forces.held], forces.y[forces.held]] = picture.toWorld(x, y);
      forces.heat = Math.max(forces.heat, 0.08);
    } else {
      picture.pan(x - fromX, y - fromY);
    }
  });
});

for (const type of ["pointerup", "pointercancel"]) {
  canvas.addEventListener(type, ({ pointerId }) => {
    if (!pointers.delete(pointerId)) return;
    forces.held = -1;
    if (type === "pointerup" && press.node && press.opens && press.travelled < 4) location.assign(addressOf(press.node));
  });
}

canvas.addEventListener("pointerleave", ({ pointerType }) => pointerType === "touch" || setFocus(null));

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  steer(() => picture.zoom(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), event.offsetX, event.offsetY));
}, { passive: false });

canvas.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
  const factor = { "+": 1.25, "=": 1.25, "-": 0.8 }[event.key];
  if ((!step && !factor) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  steer(() => (step ? picture.pan(...step) : picture.zoom(factor)));
});

root.querySelector(".zoom").addEventListener("click", ({ target }) => {
  const zoom = target.closest("button")?.dataset.zoom;
  const toggle = target.closest("[data-toggle]");
  if (toggle) {
    toggle.ariaPressed = shows[toggle.dataset.toggle] = !shows[toggle.dataset.toggle];
    redraw();
  }
  if (zoom) steer(() => (zoom === "fit" ? (following = true) : picture.zoom(Number(zoom))));
});

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function listItem(node) {
  const link = Object.assign(document.createElement("a"), { href: addressOf(node), textContent: node.label });
  link.classList.toggle("obsolete", node.obsolete);
  for (const type of ["focus", "pointerenter"]) link.addEventListener(type, () => setFocus(node));
  for (const type of ["blur", "pointerleave"]) link.addEventListener(type, () => setFocus(null));
  const item = document.createElement("li");
  item.append(link);
  return item;
}

root.querySelector(".finder input").addEventListener("input", ({ target }) => {
  const words = folded(target.value).split(/\s+/).filter(Boolean);
  const found = words.length ? nodes.filter((node) => words.every((word) => folded(`#${node.id} ${node.label}`).includes(word))) : [];
  matches = words.length ? new Set(found) : null;
  root.querySelector(".finder ul").replaceChildren(...found.slice(0, LISTED).map(listItem));
  const note = root.querySelector(".finder .hint");
  note.textContent = words.length && !found.length ? note.dataset.none : "";
  redraw();
});

for (const box of filters) box.addEventListener("change", redraw);

function measure() {
  picture.measure(filters.map((box) => [box.value, box.nextElementSibling]));
  redraw();
}

// A small graph is at rest before it is first seen.
const deadline = matchMedia("(prefers-reduced-motion)").matches ? Infinity : performance.now() + HEAD_START_MS;
while (forces.moving && performance.now() < deadline) forces.step();
measure();
new ResizeObserver(measure).observe(canvas);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", measure);
new MutationObserver(measure).observe(document.documentElement, { attributeFilter: ["data-theme", "data-mode"] });
