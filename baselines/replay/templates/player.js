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
const deadlockSteps = panes.flatMap((pane) => pane.run.deadlocks.map(([first]) => first));
const wholeMap = () => ({ x: columns / 2, y: rows / 2, zoom: 1 });
const state = { time: content.start, playing: false, view: wholeMap(), chosen: null, goals: true };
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
  for (const pane of panes) {
    pane.draw(state);
    const score = pane.run.scores[pane.stepAt(state.time)];
    pane.tally.textContent = `${pane.stage.score} ${score.toLocaleString("en")}`;
  }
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

function look(x, y, zoom) {
  update({ view: { x: clamp(x, 0, columns), y: clamp(y, 0, rows), zoom } });
}

// The point stays where it is on screen.
function zoomAbout([x, y], factor) {
  const { view } = state;
  const zoom = clamp(view.zoom * factor, 1, Math.max(rows, columns, 8) / 4);
  const kept = view.zoom / zoom;
  look(x + (view.x - x) * kept, y + (view.y - y) * kept, zoom);
}

function choose(pane, event) {
  const [x, y] = pane.pointAt(event, state.view);
  let [chosen, nearest] = [null, Math.max(0.7, 10 / pane.scale(state.view))];
  pane.places(state.time).forEach((place, agent) => {
    const distance = place ? Math.hypot(place[0] - x, place[1] - y) : Infinity;
    if (distance < nearest) [chosen, nearest] = [agent, distance];
  });
  byId("pick").value = chosen ?? "";
  update({ chosen });
}

function mount(pane) {
  const { canvas, run } = pane;
  pane.tally = element("span");
  const caption = element("figcaption", element("b", `${run.policy}, seed ${run.seed}`), pane.tally);
  byId("panes").append(element("figure", caption, canvas));
  let grip = null;
  canvas.onpointerdown = (event) => {
    grip = { event, point: pane.pointAt(event, state.view), dragged: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!grip) return;
    grip.dragged ||= Math.hypot(event.x - grip.event.x, event.y - grip.event.y) > 4;
    const { view } = state;
    const [x, y] = pane.pointAt(event, view);
    if (grip.dragged) look(view.x + grip.point[0] - x, view.y + grip.point[1] - y, view.zoom);
  };
  canvas.onpointerup = (event) => {
    if (grip && !grip.dragged) choose(pane, event);
    grip = null;
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoomAbout(pane.pointAt(event, state.view), Math.exp(-event.deltaY / 400));
  };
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
    [deadlockSteps.length && "deadlock", deadlock, "ring"],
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
const keys = { " ": togglePlay, ArrowLeft: stepBy(-1), ArrowRight: stepBy(1) };
byId("play").onclick = togglePlay;
byId("back").onclick = keys.ArrowLeft;
byId("forward").onclick = keys.ArrowRight;
byId("scrub").max = last;
byId("scrub").oninput = ({ target }) => seek(target.valueAsNumber);
byId("zoom-in").onclick = () => zoomAbout([state.view.x, state.view.y], 1.5);
byId("zoom-out").onclick = () => zoomAbout([state.view.x, state.view.y], 1 / 1.5);
byId("fit").onclick = () => update({ view: wholeMap() });
byId("goals").onchange = ({ target }) => update({ goals: target.checked });
byId("pick").max = Math.max(...panes.map((pane) => pane.count)) - 1;
byId("pick").oninput = ({ target }) =>
  update({ chosen: target.value && target.validity.valid ? target.valueAsNumber : null });
byId("deadlock").hidden = !deadlockSteps.length;
byId("deadlock").onclick = () => {
  const later = deadlockSteps.filter((step) => step > state.time);
  seek(Math.min(...(later.length ? later : deadlockSteps)));
};
document.onkeydown = (event) => {
  const taken = event.target.matches(event.key === " " ? "button, select, #goals" : "select, #pick");
  if (taken || !keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
};
panes.forEach(mount);
fillLegend();
new ResizeObserver(arrange).observe(byId("panes"));
