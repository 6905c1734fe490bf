// Draws one plot on a canvas. Every observation counts: only marks that would cover each other are left out.

import { Scale, within } from "./explorer-scale.js";

const FONT = "12px system-ui, sans-serif";
const MARGIN = { top: 10, right: 14, bottom: 44 };
const FEW_POINTS = 2000;
const LABEL_CHARACTERS = 14;

/**
 * `picture` is {x, y, layers}: two axes as {title, labels}, and each layer as {x, y, style}.
 * Returns the frame in CSS pixels with its scales, and how many observations no axis range could show.
 */
export function draw(canvas, plot, picture, selected) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = FONT;
  const theme = getComputedStyle(canvas);
  const colour = (name) => theme.getPropertyValue(`--${name}`);

  const x = new Scale(plot.x_axis, picture.layers.map((layer) => layer.x));
  const y = new Scale(plot.y_axis, picture.layers.map((layer) => layer.y));
  const yTicks = ticks(y, picture.y, height / 55);
  const left = Math.max(76, 32 + Math.max(0, ...yTicks.map(([, text]) => pen.measureText(text).width)));
  const frame = { x, y, left, top: MARGIN.top, hidden: 0 };
  frame.width = Math.max(width - left - MARGIN.right, 1);
  frame.height = Math.max(height - MARGIN.top - MARGIN.bottom, 1);
  drawAxes(pen, frame, picture, ticks(x, picture.x, frame.width / 110), yTicks, colour);

  pen.beginPath();
  pen.rect(frame.left, frame.top, frame.width, frame.height);
  pen.clip();
  picture.layers.forEach((layer, index) => {
    const pixels = project(frame, layer);
    const radius = layer.x.length > FEW_POINTS ? 1 : 2.2;
    pen.fillStyle = pen.strokeStyle = colour(index ? "quiet" : "data");
    if (layer.style === "points") drawPoints(pen, frame, pixels, layer.x.keys(), radius);
    else drawPoints(pen, frame, pixels, drawLine(pen, frame, pixels), 1.5);
    pen.fillStyle = colour("chosen");
    drawPoints(pen, frame, pixels, selected, selected.length > FEW_POINTS ? 1.4 : 3);
  });
  return frame;
}

/** The rows of a layer between two places on each axis. */
export function rowsIn(frame, layer, [x0, x1], [y0, y1]) {
  const rows = [];
  for (let row = 0; row < layer.x.length; row++) {
    const across = (frame.x.place(layer.x[row]) - x0) / (x1 - x0);
    if (within(across) && within((frame.y.place(layer.y[row]) - y0) / (y1 - y0))) rows.push(row);
  }
  return rows;
}

/** The row nearest to a place, in a list that is empty if none is within reach. */
export function rowNear(frame, layer, [x, y]) {
  let [found, nearest] = [[], 12];
  for (let row = 0; row < layer.x.length; row++) {
    const across = (frame.x.place(layer.x[row]) - x) * frame.width;
    const distance = Math.hypot(across, (frame.y.place(layer.y[row]) - y) * frame.height);
    if (distance < nearest) [found, nearest] = [[row], distance];
  }
  return found;
}

function ticks(scale, axis, count) {
  const found = scale.ticks(Math.max(count, 2));
  if (!axis.labels) return found;
  return found.filter(([at]) => at in axis.labels).map(([at]) => [at, axis.labels[at].slice(0, LABEL_CHARACTERS)]);
}

function drawAxes(pen, frame, picture, xTicks, yTicks, colour) {
  const bottom = frame.top + frame.height;
  const write = (text, x, y, tone, room) => {
    pen.fillStyle = colour(tone);
    pen.fillText(text, x, y, room);
  };
  pen.strokeStyle = colour("rule");
  pen.textBaseline = "middle";
  pen.textAlign = "right";
  for (const [value, text] of yTicks) {
    const at = Math.round(bottom - frame.y.place(value) * frame.height) + 0.5;
    pen.moveTo(frame.left, at);
    pen.lineTo(frame.left + frame.width, at);
    write(text, frame.left - 7, at, "quiet");
  }
  pen.textAlign = "center";
  for (const [value, text] of xTicks) {
    const at = Math.round(frame.left + frame.x.place(value) * frame.width) + 0.5;
    pen.moveTo(at, frame.top);
    pen.lineTo(at, bottom);
    const fits = at + pen.measureText(text).width / 2 <= frame.left + frame.width + MARGIN.right;
    if (fits) write(text, at, bottom + 13, "quiet");
  }
  pen.rect(frame.left + 0.5, frame.top + 0.5, frame.width, frame.height);
  pen.stroke();
  write(picture.x.title, frame.left + frame.width / 2, bottom + 34, "ink", frame.width);
  pen.save();
  pen.rotate(-Math.PI / 2);
  write(picture.y.title, -frame.top - frame.height / 2, 10, "ink", frame.height);
  pen.restore();
}

/** Pixel coordinates, with NaN in x for an observation that cannot be drawn. */
function project(frame, layer) {
  const [x, y] = [new Float64Array(layer.x.length), new Float64Array(layer.x.length)];
  for (let row = 0; row < x.length; row++) {
    x[row] = frame.left + frame.x.place(layer.x[row]) * frame.width;
    y[row] = frame.top + (1 - frame.y.place(layer.y[row])) * frame.height;
    if (!Number.isFinite(x[row] + y[row])) {
      x[row] = NaN;
      frame.hidden++;
    }
  }
  return { x, y };
}

function drawPoints(pen, frame, { x, y }, rows, radius) {
  const stride = Math.ceil(frame.width) + 1;
  const covered = new Uint8Array(stride * (Math.ceil(frame.height) + 1));
  for (const row of rows) {
    const [across, down] = [x[row] - frame.left, y[row] - frame.top];
    if (!within(across / frame.width) || !within(down / frame.height)) continue;
    const pixel = Math.floor(down) * stride + Math.floor(across);
    if (covered[pixel]) continue;
    covered[pixel] = 1;
    if (radius < 1.5) {
      pen.fillRect(x[row] - radius, y[row] - radius, 2 * radius, 2 * radius);
    } else {
      pen.beginPath();
      pen.arc(x[row], y[row], radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

/**
 * Rows that follow each other in one column of pixels become its extremes, so a spike is never lost.
 * A gap breaks the line; returns the rows that stand alone between gaps.
 */
function drawLine(pen, frame, { x, y }) {
  const alone = [];
  const column = (row) => Math.floor(Math.min(Math.max(x[row], frame.left - 1), frame.left + frame.width + 1));
  pen.lineWidth = 1;
  pen.lineJoin = "bevel";
  pen.beginPath();
  for (let first = 0; first < x.length; first++) {
    if (Number.isNaN(x[first])) continue;
    let [last, low, high] = [first, first, first];
    for (const here = column(first); column(last + 1) === here; ) {
      last++;
      if (y[last] < y[low]) low = last;
      if (y[last] > y[high]) high = last;
    }
    if (!Number.isFinite(x[first - 1])) {
      pen.moveTo(x[first], y[first]);
      if (!Number.isFinite(x[first + 1])) alone.push(first);
    }
    pen.lineTo(x[first], y[first]);
    if (last > first) for (const row of [Math.min(low, high), Math.max(low, high), last]) pen.lineTo(x[row], y[row]);
    first = last;
  }
  pen.stroke();
  return alone;
}
