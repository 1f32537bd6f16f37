// Taps, drags, pinches and the wheel on a canvas, by mouse or by touch.

const DRAG_PIXELS = 4;

// `move(from, to, factor)` carries one screen point to another, and zooms about it.
function listenForGestures(canvas, { tap, move, letsPageScroll }) {
  const pointers = new Map();
  let pressed = null; // where a tap began, until it turns out to be something else
  const grip = () => {
    const [a, b = a] = pointers.values();
    const middle = { clientX: (a.x + b.x) / 2, clientY: (a.y + b.y) / 2 };
    return [middle, Math.hypot(a.x - b.x, a.y - b.y) || 1];
  };
  canvas.onpointerdown = (event) => {
    pressed = pointers.size ? null : event;
    pointers.set(event.pointerId, event);
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    if (pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) <= DRAG_PIXELS) return;
    pressed = null;
    const [from, spanBefore] = grip();
    pointers.set(event.pointerId, event);
    const [to, span] = grip();
    move(from, to, span / spanBefore);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (pressed && event.type === "pointerup") tap(event);
    pressed = null;
    pointers.delete(event.pointerId);
  };
  // Two fingers are a pinch, which the browser would otherwise take for scrolling.
  const keepPinch = (event) => event.touches.length > 1 && event.preventDefault();
  canvas.addEventListener("touchmove", keepPinch, { passive: false });
  canvas.onwheel = (event) => {
    if (event.deltaY > 0 && letsPageScroll()) return;
    event.preventDefault();
    move(event, event, Math.exp(-event.deltaY / 400));
  };
}
