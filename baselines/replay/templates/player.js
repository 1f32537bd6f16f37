// The controls. All panes share one clock, one view and one chosen agent.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children); // strings become text, never markup
  return made;
}

const content = JSON.parse(byId("content").textContent);
const panes = await Promise.all(content.runs.map((run) => Pane.load(run, content)));
const [{ rows, columns, stage }] = panes;
const last = Math.max(...panes.map((pane) => pane.last));
const fleet = Math.max(...panes.map((pane) => pane.count));
const troubles = panes.flatMap((pane) => pane.troubles())
  .sort((a, b) => a.step - b.step || (b.kind === "freeze") - (a.kind === "freeze"));
const mostZoom = Math.max(rows, columns, 8) / 4;
const CLOSE_UP = 36; // pixels a cell, when the view goes to an agent
const wholeMap = () => ({ x: columns / 2, y: rows / 2, zoom: 1 });
const state = {
  time: content.start,
  playing: false,
  view: wholeMap(),
  chosen: null,
  followed: null, // the pane in which the view follows the chosen agent
  trouble: null, // the one last gone to
  goals: true,
};
let drawnAt = 0;
let pending = false;

function update(changes = {}) {
  Object.assign(state, changes);
  if (!pending) requestAnimationFrame(draw);
  pending = true;
}

function draw(now) {
  pending = false;
  if (state.playing) {
    const seconds = clamp((now - drawnAt) / 1000, 0, 0.1);
    const time = Math.min(state.time + seconds * byId("speed").value, last);
    update({ time, playing: time < last });
  }
  drawnAt = now;
  const place = state.followed?.places(state.time)[state.chosen];
  if (place) state.view = { x: place[0], y: place[1], zoom: state.view.zoom };
  for (const pane of panes) {
    pane.draw(state);
    const score = pane.run.scores[pane.stepAt(state.time)].toLocaleString("en");
    const ended = state.time > pane.last ? `ended at step ${pane.last}, ` : "";
    pane.tally.textContent = `${ended}${pane.stage.score} ${score}`;
    pane.canvas.style.opacity = ended ? 0.45 : 1;
  }
  byId("panes").classList.toggle("zoomed", state.view.zoom > 1);
  byId("follow").checked = state.followed !== null;
  byId("goals").checked = state.goals;
  byId("scrub").value = Math.floor(state.time);
  byId("clock").textContent = `step ${Math.floor(state.time)} of ${last}`;
  byId("play").textContent = state.playing ? "Pause" : "Play";
  inspect();
}

function inspect() {
  const { chosen, time } = state;
  const having = panes.filter((pane) => chosen !== null && chosen < pane.count);
  if (!having.length) return byId("inspector").replaceChildren();
  const facts = having.map((pane) => pane.facts(time, chosen));
  const line = (tag, cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  byId("inspector").replaceChildren(
    line("th", [having[0].stage.agents[chosen], ...having.map((pane) => pane.run.policy)]),
    ...[...new Set(facts.flatMap(Object.keys))].map((name) =>
      line("td", [name, ...facts.map((each) => each[name] ?? "–")])),
  );
}

function seek(step) {
  update({ time: clamp(step, 0, last), playing: false });
}

function togglePlay() {
  if (state.playing) seek(Math.floor(state.time));
  else update({ playing: true, time: state.time < last ? state.time : 0 });
}

// Carries the map's point `from` to where `to` is now, and zooms about it.
function moveView([fromX, fromY], [toX, toY], factor) {
  const { view } = state;
  const zoom = clamp(view.zoom * factor, 1, mostZoom);
  const kept = view.zoom / zoom;
  const x = clamp(fromX + (view.x - toX) * kept, 0, columns);
  const y = clamp(fromY + (view.y - toY) * kept, 0, rows);
  const panned = factor === 1 && (fromX !== toX || fromY !== toY);
  update({ view: { x, y, zoom }, followed: panned ? null : state.followed });
}

const middle = () => [state.view.x, state.view.y];
const zoomBy = (factor) => () => moveView(middle(), middle(), factor);
const panBy = (right, down) => () => {
  const cells = 60 / panes[0].scale(state.view);
  moveView([state.view.x + right * cells, state.view.y + down * cells], middle(), 1);
};

// Chooses an agent. With a pane, the view closes in on it there, and follows it.
function choose(chosen, followed = null) {
  if (byId("pick").valueAsNumber !== chosen) byId("pick").value = chosen ?? "";
  update({ chosen, followed: chosen === null ? null : followed });
  if (state.followed) zoomBy(Math.max(CLOSE_UP / followed.scale(state.view), 1))();
}

function follow(agent) {
  choose(agent, panes.find((pane) => agent < pane.count));
}

function agentAt(pane, event) {
  const [x, y] = pane.pointAt(event, state.view);
  let [found, nearest] = [null, Math.max(0.7, 14 / pane.scale(state.view))];
  pane.places(state.time).forEach((place, agent) => {
    const distance = place ? Math.hypot(place[0] - x, place[1] - y) : Infinity;
    if (distance < nearest) [found, nearest] = [agent, distance];
  });
  return found;
}

function goTo(trouble) {
  const { step, kind, agents, pane } = trouble;
  const names = agents.map((agent) => pane.stage.agents[agent]).join(", ");
  byId("trouble").textContent = `${pane.run.policy}: ${kind} at step ${step}${names && `: ${names}`}`;
  seek(step);
  update({ trouble, view: wholeMap() });
  choose(agents[0] ?? null, pane);
}

function nextTrouble() {
  const next = state.trouble?.step === state.time
    ? troubles[troubles.indexOf(state.trouble) + 1]
    : troubles.find(({ step }) => step >= state.time);
  if (troubles.length) goTo(next ?? troubles[0]);
}

function mount(pane) {
  const { canvas, run } = pane;
  const name = `${run.policy}, ${run.scenario}, seed ${run.seed}`;
  pane.tally = element("span");
  Object.assign(canvas, { role: "img", ariaLabel: `The map under ${name}` });
  byId("panes").append(element("figure", element("figcaption", element("b", name), pane.tally), canvas));
  listenForGestures(canvas, {
    tap: (event) => choose(agentAt(pane, event), state.followed && pane),
    move: (from, to, factor) =>
      moveView(pane.pointAt(from, state.view), pane.pointAt(to, state.view), factor),
    letsPageScroll: () => state.view.zoom === 1,
  });
}

// Beside or above one another, whichever draws the map larger.
function arrange() {
  const { clientWidth: width, clientHeight: height } = byId("panes");
  const size = (across) =>
    Math.min(width / across / columns, height / Math.ceil(panes.length / across) / rows);
  const across = panes.map((_, index) => index + 1).sort((a, b) => size(b) - size(a))[0];
  byId("panes").style.gridTemplateColumns = `repeat(${across}, minmax(0, 1fr))`;
  update();
}

function fillLegend() {
  const { closing, closed, deadlock } = content.colours;
  const entries = [
    ...content.looks.map((swatch) => [...swatch, "disc"]),
    ["goal", INK, "dot"],
    [panes[0].has("believed") && "believed place", INK, "ring"],
    [troubles.some(({ kind }) => kind === "deadlock") && "deadlock", deadlock, "ring"],
    ...stage.grounds,
    ...panes.some(({ run }) => run.closures.length > 1) ? [["closing", closing], ["closed", closed]] : [],
  ];
  for (const [label, colour, shape = ""] of entries.filter(([label]) => label)) {
    const mark = Object.assign(element("i"), { className: shape });
    mark.style.color = colour;
    byId("legend").append(element("li", mark, label));
  }
}

const stepBy = (steps) => () => seek(Math.floor(state.time) + steps);
const chooseBy = (offset) => () => follow(((state.chosen ?? -Math.max(offset, 0)) + offset + fleet) % fleet);
const keys = {
  " ": togglePlay,
  arrowleft: stepBy(-1),
  arrowright: stepBy(1),
  home: () => seek(0),
  end: () => seek(last),
  w: panBy(0, -1),
  a: panBy(-1, 0),
  s: panBy(0, 1),
  d: panBy(1, 0),
  "+": zoomBy(1.5),
  "=": zoomBy(1.5),
  "-": zoomBy(1 / 1.5),
  0: () => update({ view: wholeMap(), followed: null }),
  "[": chooseBy(-1),
  "]": chooseBy(1),
  f: () => state.followed ? update({ followed: null }) : follow(state.chosen ?? 0),
  g: () => update({ goals: !state.goals }),
  n: nextTrouble,
  escape: () => choose(null),
};
const controls = {
  play: " ", back: "arrowleft", forward: "arrowright", "zoom-in": "+", "zoom-out": "-", fit: "0",
  follow: "f", goals: "g", "next-trouble": "n",
};
for (const [id, key] of Object.entries(controls)) byId(id).onclick = keys[key];
byId("scrub").max = last;
byId("scrub").oninput = ({ target }) => seek(target.valueAsNumber);
byId("pick").max = fleet - 1;
byId("pick").oninput = ({ target }) =>
  target.value && target.validity.valid ? follow(target.valueAsNumber) : update({ chosen: null });
byId("next-trouble").hidden = !troubles.length;
// Space always plays, whichever control was used last. Enter presses a button.
const editing = new Set(["0", "arrowleft", "arrowright", "home", "end"]);
document.onkeydown = document.onkeyup = (event) => {
  const key = event.key.toLowerCase();
  const typed = editing.has(key) && event.target.matches("select, #pick");
  const browsers = event.metaKey || event.ctrlKey !== event.altKey; // both together are AltGr
  if (typed || browsers || !Object.hasOwn(keys, key)) return;
  event.preventDefault();
  if (event.type === "keydown") keys[key]();
};
panes.forEach(mount);
fillLegend();
arrange();
new ResizeObserver(arrange).observe(byId("panes"));
const opening = content.start && troubles.find(({ step }) => step === content.start);
if (opening) goTo(opening);
