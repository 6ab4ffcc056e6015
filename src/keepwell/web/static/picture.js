// Draws a graph on a canvas, through a camera.

const MAX_LABELS = 60;
const LABEL_LENGTH = 30;
const FADED = 0.12;
const MARGIN = 30; // more than a node and its arrows

function shortened(label) {
  const letters = [...label];
  return letters.length <= LABEL_LENGTH ? label : `${letters.slice(0, LABEL_LENGTH - 1).join("").trim()}…`;
}

export class Picture {
  camera = { x: 0, y: 0, zoom: 1 };

  constructor(canvas, nodes, edges, forces) {
    Object.assign(this, { canvas, nodes, forces, pen: canvas.getContext("2d") });
    this.edgesByType = Map.groupBy(edges, (edge) => edge.type);
    this.byImportance = nodes.toSorted((a, b) => a.obsolete - b.obsolete || b.neighbours.size - a.neighbours.size);
  }

  /** Take the size and the colours from the page. `swatches` maps each type of edge to an element in its colour. */
  measure(swatches) {
    const { canvas } = this;
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
    const style = getComputedStyle(canvas);
    this.colours = { ink: style.color, paper: style.backgroundColor, current: style.caretColor, obsolete: style.textDecorationColor };
    this.font = `500 12px ${style.fontFamily}`;
    this.hues = new Map([...swatches].map(([type, swatch]) => [type, getComputedStyle(swatch).color]));
  }

  fit() {
    const { x, y } = this.forces;
    const [left, right, top, bottom] = [Math.min(...x), Math.max(...x), Math.min(...y), Math.max(...y)];
    const zoom = Math.min((this.width * 0.8) / (right - left), (this.height - 150) / (bottom - top), 1.6);
    this.camera = { x: (left + right) / 2, y: (top + bottom) / 2, zoom };
  }

  toWorld(x, y) {
    const { camera } = this;
    return [camera.x + (x - this.width / 2) / camera.zoom, camera.y + (y - this.height / 2) / camera.zoom];
  }

  pan(dx, dy) {
    this.camera.x -= dx / this.camera.zoom;
    this.camera.y -= dy / this.camera.zoom;
  }

  /** The point under (x, y) stays where it is. */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const before = this.toWorld(x, y);
    this.camera.zoom = Math.min(Math.max(this.camera.zoom * factor, 0.03), 5);
    const after = this.toWorld(x, y);
    this.camera.x += before[0] - after[0];
    this.camera.y += before[1] - after[1];
  }

  nodeAt(x, y) {
    const gap = (node) => Math.hypot(node.x - x, node.y - y) - node.radius;
    const nearest = this.nodes.reduce((best, node) => (gap(node) < gap(best) ? node : best));
    return gap(nearest) < 6 ? nearest : null;
  }

  /** With `lit`, a set of nodes, the others fade. */
  draw(hiddenTypes, lit, focus, labelled) {
    const { pen, camera, forces } = this;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    const scale = Math.min(camera.zoom ** 0.6, 1.4);
    for (const node of this.nodes) {
      node.x = (forces.x[node.index] - camera.x) * camera.zoom + this.width / 2;
      node.y = (forces.y[node.index] - camera.y) * camera.zoom + this.height / 2;
      node.radius = Math.min(4.5 + 1.7 * Math.sqrt(node.neighbours.size), 14) * scale;
      // A bit for each side of the view that it lies beyond. An edge whose ends share one cannot be seen.
      node.outside = (node.x < -MARGIN) | ((node.x > this.width + MARGIN) << 1) | ((node.y < -MARGIN) << 2) | ((node.y > this.height + MARGIN) << 3);
    }
    pen.lineWidth = camera.zoom > 0.5 ? 1.5 : 1;
    for (const [type, edges] of this.edgesByType) if (!hiddenTypes.has(type)) this.#edges(type, edges, lit, focus);
    pen.setLineDash([]);
    for (const obsolete of [true, false]) this.#nodes(obsolete, lit);
    if (labelled || lit) this.#labels(lit, focus);
  }

  /** A type at a time, since the canvas parses a colour whenever one is set. */
  #edges(type, edges, lit, focus) {
    const { pen, nodes } = this;
    const hasArrows = type !== "relates_to" && type !== "inferred" && this.camera.zoom >= 0.5;
    pen.strokeStyle = pen.fillStyle = this.hues.get(type);
    pen.setLineDash(type === "inferred" ? [3, 4] : []);
    for (const { from, to } of edges) {
      const start = nodes[from];
      const end = nodes[to];
      if (start.outside & end.outside) continue;
      const shown = focus ? start === focus || end === focus : !lit || (lit.has(start) && lit.has(end));
      pen.globalAlpha = !shown ? FADED : start.obsolete || end.obsolete ? 0.55 : 0.9;
      pen.beginPath();
      pen.moveTo(start.x, start.y);
      pen.lineTo(end.x, end.y);
      pen.stroke();
      if (hasArrows && !end.outside) this.#arrow(start, end);
    }
  }

  #arrow(start, end) {
    const { pen } = this;
    const angle = Math.atan2(start.y - end.y, start.x - end.x);
    const [x, y] = [end.x + (end.radius + 1) * Math.cos(angle), end.y + (end.radius + 1) * Math.sin(angle)];
    pen.beginPath();
    pen.moveTo(x, y);
    for (const side of [-0.42, 0.42]) pen.lineTo(x + 9 * Math.cos(angle + side), y + 9 * Math.sin(angle + side));
    pen.fill();
  }

  #nodes(obsolete, lit) {
    const { pen, colours } = this;
    pen.fillStyle = obsolete ? colours.paper : colours.current;
    pen.strokeStyle = colours.obsolete;
    for (const node of this.nodes) {
      if (node.obsolete !== obsolete || node.outside) continue;
      pen.globalAlpha = !lit || lit.has(node) ? 1 : FADED;
      pen.beginPath();
      pen.arc(node.x, node.y, node.radius, 0, 2 * Math.PI);
      pen.fill();
      if (obsolete) pen.stroke();
    }
  }

  #measured(text) {
    return { text, half: this.pen.measureText(text).width / 2 + 4 };
  }

  /** The best connected first, and none on top of another. */
  #labels(lit, focus) {
    const { pen, colours } = this;
    Object.assign(pen, { globalAlpha: 1, font: this.font, textAlign: "center", lineWidth: 4, lineJoin: "round" });
    pen.strokeStyle = colours.paper;
    const taken = [];
    const room = lit ? MAX_LABELS : MAX_LABELS * Math.min(this.camera.zoom * 1.5, 1) ** 2;
    for (const node of focus ? [focus, ...this.byImportance] : this.byImportance) {
      if (taken.length >= room) break;
      if ((lit && !lit.has(node)) || node.x < 0 || node.x > this.width || node.y < 0 || node.y > this.height) continue;
      const { text, half } = node === focus ? this.#measured(node.label) : (node.caption ??= this.#measured(shortened(node.label)));
      const x = Math.min(Math.max(node.x, half), this.width - half);
      const isFree = (y) => !taken.some((other) => Math.abs(other.y - y) < 16 && Math.abs(other.x - x) < other.half + half);
      const isClear = (y) => !this.nodes.some((other) => Math.abs(other.y - y + 4) < 12 && Math.abs(other.x - x) < half);
      const places = [node.y + node.radius + 17, node.y - node.radius - 9].filter(isFree);
      const y = places.find(isClear) ?? places[0];
      if (y === undefined || taken.some((other) => other.node === node)) continue;
      taken.push({ node, x, y, half });
      pen.fillStyle = node.obsolete ? colours.obsolete : colours.ink;
      pen.strokeText(text, x, y);
      pen.fillText(text, x, y);
    }
  }
}
