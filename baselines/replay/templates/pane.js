// One run: its data, and how it is drawn. Lengths are in cells.

const ARROW = [[0.7, 0], [-0.5, 0.5], [-0.2, 0], [-0.5, -0.5]]; // along, across
const AHEAD = [[0, -1], [1, 0], [0, 1], [-1, 0]];
const INK = "#1c2330";
const NUMBERS_FROM = 24; // pixels a cell

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

function circle(pen, [x, y], radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

function square(pen, [x, y], radius) {
  pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
}

function polyline(pen, points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
}

class Pane {
  static async load(run, content) {
    const [ground, changes] = await Promise.all([unpack(run.ground), unpack(run.changes)]);
    return new Pane(run, content, new Uint8Array(ground), new Int32Array(changes));
  }

  constructor(run, { fields, colours }, ground, values) {
    Object.assign(this, { run, colours, values, stage: run.stage });
    [this.rows, this.columns] = run.shape;
    this.count = run.stage.agents.length;
    this.last = run.scores.length - 1;
    const names = [...fields, ...Object.keys(run.stage.details)];
    this.offsets = new Map(names.map((name, index) => [name, index * this.count]));
    this.stride = names.length * this.count;
    for (let at = this.stride; at < values.length; at++) values[at] += values[at - this.stride];

    this.canvas = document.createElement("canvas");
    this.floor = new OffscreenCanvas(this.columns, this.rows);
    const image = new ImageData(this.columns, this.rows);
    const shades = run.stage.grounds.map(([, colour]) =>
      [...colour.match(/\w\w/g).map((part) => parseInt(part, 16)), 255]);
    ground.forEach((kind, cell) => image.data.set(shades[kind], 4 * cell));
    this.floor.getContext("2d").putImageData(image, 0, 0);
    this.tracks = new Path2D();
    for (const [x, y, ...curve] of run.stage.tracks) {
      this.tracks.moveTo(x, y);
      this.tracks.quadraticCurveTo(...curve);
    }
  }

  stepAt(time) {
    return Math.min(Math.floor(time), this.last);
  }

  field(name, step) {
    const start = step * this.stride + this.offsets.get(name);
    return this.values.subarray(start, start + this.count);
  }

  centre(cell) {
    return [(cell % this.columns) + 0.5, Math.floor(cell / this.columns) + 0.5];
  }

  // Each agent's place between two steps, or null off the map. Only a move to a neighbour glides.
  places(time) {
    const step = this.stepAt(time);
    const next = this.field("cell", Math.min(step + 1, this.last));
    return Array.from(this.field("cell", step), (cell, agent) => {
      if (cell < 0) return null;
      const [x, y] = this.centre(cell);
      const [toX, toY] = this.centre(next[agent]);
      const share = next[agent] >= 0 && Math.hypot(toX - x, toY - y) === 1 ? time % 1 : 0;
      return [x + share * (toX - x), y + share * (toY - y)];
    });
  }

  deadlocksAt(step) {
    return this.run.deadlocks.filter(([first, last]) => first <= step && step <= last);
  }

  // Deadlocks and mishaps alike.
  troubles() {
    const deadlocks = this.run.deadlocks.map(([step, , agents]) => [step, "deadlock", agents]);
    return [...deadlocks, ...this.run.mishaps]
      .map(([step, kind, agents]) => ({ step, kind, agents, pane: this }));
  }

  // CSS pixels a cell.
  scale(view) {
    const { clientWidth, clientHeight } = this.canvas;
    return 0.97 * view.zoom * Math.min(clientWidth / this.columns, clientHeight / this.rows);
  }

  pointAt(event, view) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const scale = this.scale(view);
    return [
      view.x + (event.clientX - left - width / 2) / scale,
      view.y + (event.clientY - top - height / 2) / scale,
    ];
  }

  draw({ time, view, chosen, goals }) {
    const pen = this.prepare(view);
    const step = this.stepAt(time);
    const places = this.places(time);
    const inks = Array.from(this.field("look", step), (look) => this.stage.looks[look][1]);
    const pixel = 1 / this.scale(view);
    this.drawFloor(pen, step, pixel);
    this.drawIntentions(pen, step, places, inks, goals);
    this.drawDeadlocks(pen, step, places);
    this.drawAgents(pen, step, places, inks, pixel);
    if (places[chosen]) this.drawChosen(pen, step, chosen, places[chosen], pixel);
  }

  prepare(view) {
    const canvas = this.canvas;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
      Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    const scale = this.scale(view) * devicePixelRatio;
    pen.resetTransform();
    pen.clearRect(0, 0, width, height);
    pen.setTransform(scale, 0, 0, scale, width / 2 - view.x * scale, height / 2 - view.y * scale);
    pen.imageSmoothingEnabled = false;
    pen.lineCap = pen.lineJoin = "round";
    return pen;
  }

  drawFloor(pen, step, pixel) {
    pen.drawImage(this.floor, 0, 0);
    pen.strokeStyle = "#8c929c";
    pen.lineWidth = Math.max(0.13, pixel);
    pen.stroke(this.tracks);
    const [, closing, closed] = this.run.closures.findLast(([from]) => from <= step) ?? [0, [], []];
    for (const [cells, colour] of [[closing, this.colours.closing], [closed, this.colours.closed]]) {
      pen.fillStyle = colour;
      for (const cell of cells) square(pen, this.centre(cell), 0.5);
    }
  }

  // Goals as dots, and a ring where the coordinator wrongly believes an agent to be.
  drawIntentions(pen, step, places, inks, showGoals) {
    const [cells, believed, goals] = ["cell", "believed", "goal"].map((n) => this.field(n, step));
    pen.lineWidth = 0.08;
    places.forEach((place, agent) => {
      if (!place) return;
      pen.fillStyle = pen.strokeStyle = inks[agent];
      if (showGoals && goals[agent] >= 0) {
        circle(pen, this.centre(goals[agent]), 0.13);
        pen.fill();
      }
      if (believed[agent] >= 0 && believed[agent] !== cells[agent]) {
        circle(pen, this.centre(believed[agent]), 0.34);
        pen.stroke();
        polyline(pen, [this.centre(believed[agent]), place]);
        pen.stroke();
      }
    });
  }

  drawDeadlocks(pen, step, places) {
    for (const [, , agents] of this.deadlocksAt(step)) {
      polyline(pen, agents.map((agent) => places[agent]).filter(Boolean));
      pen.closePath();
      for (const [strokeStyle, lineWidth] of [[this.colours.deadlock, 1.3], ["#fff", 1.02]]) {
        Object.assign(pen, { strokeStyle, lineWidth });
        pen.stroke();
      }
    }
  }

  drawAgents(pen, step, places, inks, pixel) {
    const [loaded, headings] = ["loaded", "heading"].map((name) => this.field(name, step));
    const numbered = pixel * NUMBERS_FROM <= 1;
    const size = Math.max(1, 9 * pixel); // a train stays visible on a large map
    Object.assign(pen, { font: "600 10px system-ui", textAlign: "center", textBaseline: "middle" });
    places.forEach((place, agent) => {
      if (!place) return;
      const [x, y] = place;
      const ahead = AHEAD[headings[agent]];
      pen.fillStyle = inks[agent];
      if (ahead) {
        const [right, down] = ahead.map((part) => part * size);
        polyline(pen, ARROW.map(([a, b]) => [x + a * right - b * down, y + a * down + b * right]));
      } else circle(pen, place, 0.42);
      pen.fill();
      pen.fillStyle = "#fff";
      if (loaded[agent] > 0) square(pen, place, numbered ? 0.24 : 0.15);
      if (numbered || ahead) {
        const unit = ahead ? 1.1 * pixel : 0.034; // a train's number stands beside it
        pen.save();
        pen.translate(x + (ahead ? 0.7 * size : 0), y - (ahead ? 0.7 * size : 0));
        pen.scale(unit, unit);
        pen.fillStyle = ahead || loaded[agent] > 0 ? INK : "#fff";
        pen.fillText(agent, 0, 0.5, ahead ? 24 : 14);
        pen.restore();
      }
    });
  }

  drawChosen(pen, step, agent, place, pixel) {
    pen.strokeStyle = "#00a3c4";
    pen.lineWidth = 2.5 * pixel;
    circle(pen, place, Math.max(0.62, 9 * pixel));
    pen.stroke();
    const goal = this.field("goal", step)[agent];
    if (goal < 0) return;
    const [x, y] = this.centre(goal);
    pen.strokeRect(x - 0.5, y - 0.5, 1, 1);
    pen.setLineDash([5 * pixel, 6 * pixel]);
    polyline(pen, [place, [x, y]]);
    pen.stroke();
    pen.setLineDash([]);
  }

  // The inspector's lines for one agent.
  facts(time, agent) {
    const step = this.stepAt(time);
    const value = (name) => this.field(name, step)[agent];
    const where = (name) => value(name) < 0 ? "–"
      : `[${Math.floor(value(name) / this.columns)}, ${value(name) % this.columns}]`;
    const cycle = this.deadlocksAt(step).find(([, , agents]) => agents.includes(agent));
    const facts = { state: this.stage.looks[value("look")][0], place: where("cell") };
    if (this.has("believed")) facts["believed at"] = where("believed");
    facts.goal = where("goal");
    if (this.has("loaded")) facts.loaded = value("loaded") ? "yes" : "no";
    for (const [name, words] of Object.entries(this.stage.details)) {
      facts[name] = value(name) < 0 ? "–" : words[value(name)] ?? value(name);
    }
    if (cycle) facts.deadlock = [...cycle[2], cycle[2][0]].join(" → ");
    return facts;
  }

  has(name) {
    return this.field(name, 0).some((value) => value >= 0);
  }
}
