// Finds room for the names on a chart. A box is {left, top, right, bottom} and a spot is {x, y}, in pixels.
const LABEL_HEIGHT = 14;
const DOT_ROOM = 8;
const PLACES_APART = 4;

const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
const apart = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);
const nearestIn = (box, { x, y }) => ({ x: clamp(x, box.left, box.right), y: clamp(y, box.top, box.bottom) });
const gap = (box, spot) => apart(nearestIn(box, spot), spot);
const overlap = (a, b) => a.left < b.right + 3 && b.left < a.right + 3 && a.top < b.bottom && b.top < a.bottom;

/** Spots along the line from a dot to its name, clear of the dot itself. */
function leader(dot, box) {
  const end = nearestIn(box, dot);
  const length = apart(dot, end);
  const spots = [];
  for (let along = DOT_ROOM; along < length; along += PLACES_APART) {
    spots.push({ x: dot.x + ((end.x - dot.x) * along) / length, y: dot.y + ((end.y - dot.y) * along) / length });
  }
  return spots;
}

class Labels {
  constructor(area, dots) {
    Object.assign(this, { area, dots, boxes: [], leaders: [] });
  }

  /** The nearest place that misleads nobody. On a crowded chart it is the least bad, so no name is dropped. */
  besideDot(dot, width) {
    const tops = [];
    for (let top = this.area.top; top + LABEL_HEIGHT <= this.area.bottom; top += PLACES_APART) tops.push(top);
    const others = this.dots.filter(other => other !== dot);
    const distance = box => gap(box, dot) + Math.abs(box.top + LABEL_HEIGHT / 2 - dot.y) / 4;
    const box = this.take(tops, width, distance, box => {
      const crossings = leader(dot, box).filter(spot =>
        others.some(other => apart(spot, other) < 6) || this.boxes.some(other => !gap(other, spot))
      );
      const isByAnother = others.some(other => gap(box, other) < 2 * DOT_ROOM);
      return 30 * crossings.length + 40 * isByAnother;
    });
    this.leaders.push(...leader(dot, box));
    return box;
  }

  /** Astride a level line where there is room, so that it cannot be taken for the name of the next. */
  onLine(y, width) {
    const isByADot = box => this.dots.some(dot => gap(box, dot) < 3 * DOT_ROOM);
    const astride = y - LABEL_HEIGHT / 2;
    const distance = box =>
      Math.min(box.left - this.area.left, this.area.right - box.right) + 500 * (box.top !== astride);
    return this.take([astride, y - LABEL_HEIGHT, y], width, distance, box => 100 * isByADot(box));
  }

  take(tops, width, distance, confusion) {
    let best = { cost: Infinity };
    const lastLeft = Math.max(this.area.left + 2, this.area.right - width);
    for (const top of tops) {
      for (let left = this.area.left + 2; left <= lastLeft; left += PLACES_APART) {
        const box = { left, top, right: left + width, bottom: top + LABEL_HEIGHT };
        let cost = distance(box);
        if (cost < best.cost) cost += this.clashes(box);
        if (cost < best.cost) cost += confusion(box);
        if (cost < best.cost) best = { cost, box };
      }
    }
    this.boxes.push(best.box);
    return best.box;
  }

  clashes(box) {
    const hidden = this.boxes.filter(other => overlap(box, other)).length +
      this.dots.filter(dot => gap(box, dot) < DOT_ROOM).length;
    return 10_000 * hidden + 30 * this.leaders.filter(spot => !gap(box, spot)).length;
  }
}
