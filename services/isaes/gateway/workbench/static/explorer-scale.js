// An axis: where a value lies along it, from 0 to 1, and which values to label.

const PADDING = 0.03;

export class Scale {
  /** `axis` is {log, range}. With no range, the scale fits the `series`, each an array of values. */
  constructor(axis, series) {
    this.log = Boolean(axis.log);
    [this.low, this.high] = axis.range ? axis.range.map((value) => this.warp(value)) : this.#fit(series);
  }

  warp(value) {
    return this.log ? (value > 0 ? Math.log10(value) : NaN) : value;
  }

  /** Not finite for a value that the axis cannot show. */
  place(value) {
    return (this.warp(value) - this.low) / (this.high - this.low);
  }

  value(place) {
    const warped = this.low + place * (this.high - this.low);
    return this.log ? 10 ** warped : warped;
  }

  /** The range between two places, or null where floating point cannot hold it. */
  between(from, to) {
    const [low, high] = [this.value(Math.min(from, to)), this.value(Math.max(from, to))];
    const resolved = high - low > 1e-13 * Math.max(Math.abs(low), Math.abs(high));
    return resolved && Number.isFinite(this.warp(high) - this.warp(low)) ? [low, high] : null;
  }

  /** About `count` pairs of a value and its label. */
  ticks(count) {
    const decades = this.high - this.low;
    if (this.log && decades >= 1) {
      const powers = multiples(Math.floor(this.low), this.high, Math.ceil(decades / count));
      const leads = decades < count / 2 ? [1, 2, 5] : [1];
      const values = powers.flatMap((power) => leads.map((lead) => Number(`${lead}e${power}`)));
      return values.filter((value) => within(this.place(value))).map((value) => [value, label(value, value)]);
    }
    const [low, high] = [this.value(0), this.value(1)];
    const rough = (high - low) / count;
    const unit = 10 ** Math.floor(Math.log10(rough));
    const step = unit * [1, 2, 5, 10].find((lead) => lead * unit * 1.4 >= rough);
    return multiples(low, high, step).map((value) => [value, label(value, step)]);
  }

  #fit(series) {
    let [low, high] = [Infinity, -Infinity];
    for (const values of series) {
      for (let row = 0; row < values.length; row++) {
        const value = values[row];
        if (!Number.isFinite(value) || (this.log && value <= 0)) continue;
        if (value < low) low = value;
        if (value > high) high = value;
      }
    }
    if (low > high) return [0, 1];
    [low, high] = [this.warp(low), this.warp(high)];
    const margin = high > low ? Math.max((high - low) * PADDING, Math.abs(high) * 1e-13) : Math.abs(low) * PADDING || 1;
    return [low - margin, high + margin];
  }
}

export const within = (place) => place >= 0 && place <= 1;

function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
}

/** With the digits that tell it from a value one `step` away. */
function label(value, step) {
  if (value === 0) return "0";
  const size = Math.floor(Math.log10(Math.abs(value)) + 1e-9);
  const last = Math.floor(Math.log10(step) + 1e-9);
  const text = size < -4 || size > 5 ? value.toExponential(Math.max(size - last, 0)) : value.toFixed(Math.max(-last, 0));
  return text.replace("e+", "e").replaceAll("-", "−");
}
