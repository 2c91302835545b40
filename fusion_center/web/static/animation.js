// Sets going each figure that fusion_center/web/animation.py made.
const CYCLE_MS = 1600;
const PICTURE_MS = 50;

function animate(plot) {
  const { order, points, sensors, modes } = plot.layout.meta.motion;
  const choice = document.createElement("select");
  choice.ariaLabel = "Mode";
  choice.append(...modes.map((mode) => new Option(mode.label)));
  const moving = Object.assign(document.createElement("input"), { type: "checkbox" });
  moving.checked = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  const label = document.createElement("label");
  label.append(moving, " Move");
  const controls = document.createElement("p");
  controls.append(choice, " ", label);
  plot.parentElement.before(controls);

  function draw(swing) {
    const { predicted, measured } = modes[choice.selectedIndex];
    const along = (axis) => [
      order.map((at) => (at === null ? null : points[at][axis] + swing * predicted[at][axis])),
      measured.map((move, at) => sensors[at][axis] + swing * move[axis]),
    ];
    return Plotly.restyle(plot, { x: along(0), y: along(1), z: along(2) }, [1, 2]);
  }

  // A redrawing in the middle of a drag would snap the view back.
  let held = false;
  let inView = false;
  plot.addEventListener("pointerdown", () => (held = true), true);
  for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (held = false), true);
  new IntersectionObserver((seen) => (inView = seen.at(-1).isIntersecting)).observe(plot);
  choice.onchange = moving.onchange = () => draw(1);

  async function next(ms) {
    if (moving.checked && inView && !held) await draw(Math.sin((2 * Math.PI * ms) / CYCLE_MS));
    setTimeout(() => requestAnimationFrame(next), PICTURE_MS);
  }
  draw(1).then(() => requestAnimationFrame(next));
}

addEventListener("load", () => {
  for (const plot of document.querySelectorAll(".plotly-graph-div")) {
    if (plot.layout?.meta?.motion) animate(plot);
  }
});
