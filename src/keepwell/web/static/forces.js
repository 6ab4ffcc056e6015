// Places a graph: nodes push each other apart, edges pull their ends together, and it all cools to rest.

const LENGTH = 100;
const REPULSION = 420;
const GRAVITY = 0.035;
const FRICTION = 0.6;
const COOLING = 0.975;
const COLD = 0.004;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

/** Every pair: at the server's limit of 1,000 nodes that takes a small part of a frame. */
function repel(x, y, vx, vy, strength) {
  for (let a = 0; a < x.length; a++) {
    const ax = x[a];
    const ay = y[a];
    let pushedX = 0;
    let pushedY = 0;
    for (let b = 0; b < a; b++) {
      const dx = ax - x[b];
      const dy = ay - y[b];
      const push = strength / (dx * dx + dy * dy + 100);
      pushedX += dx * push;
      pushedY += dy * push;
      vx[b] -= dx * push;
      vy[b] -= dy * push;
    }
    vx[a] += pushedX;
    vy[a] += pushedY;
  }
}

export class Forces {
  heat = 1;
  held = -1; // the node being dragged

  /** `edges` have `from` and `to`, which are positions in `neighbours`. */
  constructor(neighbours, edges) {
    Object.assign(this, { neighbours, edges });
    for (const name of ["x", "y", "vx", "vy"]) this[name] = new Float64Array(neighbours.length);
    // Each cluster starts around a point of a spiral, which leaves few knots to undo.
    const order = new Set();
    for (const start of [...neighbours.keys()].sort((a, b) => neighbours[b].size - neighbours[a].size)) {
      if (order.has(start)) continue;
      const radius = 30 * Math.sqrt(order.size);
      const angle = order.size * GOLDEN_ANGLE;
      this.#place(start, radius * Math.cos(angle), radius * Math.sin(angle), order);
    }
  }

  #place(start, x, y, placed) {
    const queue = [[start, x, y]];
    placed.add(start);
    for (const [node, x, y] of queue) {
      [this.x[node], this.y[node]] = [x, y];
      for (const next of this.neighbours[node]) {
        if (placed.has(next)) continue;
        const angle = placed.add(next).size * GOLDEN_ANGLE;
        queue.push([next, x + 30 * Math.cos(angle), y + 30 * Math.sin(angle)]);
      }
    }
  }

  get moving() {
    return this.heat > COLD;
  }

  step() {
    const { x, y, vx, vy, heat, neighbours } = this;
    repel(x, y, vx, vy, REPULSION * heat);
    for (const { from, to, type } of this.edges) {
      const dx = x[to] - x[from];
      const dy = y[to] - y[from];
      const distance = Math.sqrt(dx * dx + dy * dy) || 1;
      const pull = ((distance - LENGTH) / distance) * heat * (type === "inferred" ? 0.15 : 0.6);
      // A hub has many springs, and would be flung about if each moved it fully.
      vx[from] += (dx * pull) / neighbours[from].size;
      vy[from] += (dy * pull) / neighbours[from].size;
      vx[to] -= (dx * pull) / neighbours[to].size;
      vy[to] -= (dy * pull) / neighbours[to].size;
    }
    for (let node = 0; node < x.length; node++) {
      const friction = node === this.held ? 0 : FRICTION;
      x[node] += vx[node] = (vx[node] - x[node] * GRAVITY * heat * 1.4) * friction;
      y[node] += vy[node] = (vy[node] - y[node] * GRAVITY * heat * 3.5) * friction;
    }
    this.heat *= COOLING;
  }
}
