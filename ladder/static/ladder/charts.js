// Draws each [data-chart] from its data-values, again whenever those or the colours change.
const dark = matchMedia('(prefers-color-scheme: dark)');
const drawn = new WeakMap();

const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const number = value => Number(value.toPrecision(2)).toLocaleString('en', { maximumFractionDigits: 8 });
const dollars = value => `$${number(value)}`;
const time = ms => (ms < 1000 ? `${number(ms)} ms` : `${number(ms / 1000)} s`);
const interval = point => `${Math.round(point.y)} (${Math.round(point.low)} to ${Math.round(point.high)})`;
const amount = (point, format) => `${point.partial ? '≥ ' : ''}${format(point.x)}`;

function line(ctx, from, to) {
  ctx.beginPath(), ctx.moveTo(from.x, from.y), ctx.lineTo(to.x, to.y), ctx.stroke();
}

/** Cut in the middle, since names that are alike differ at an end. */
function shortened(ctx, name, width) {
  const letters = [...name];
  let text = name;
  for (let kept = letters.length >> 1; kept > 1 && ctx.measureText(text).width > width; kept--) {
    text = `${letters.slice(0, kept).join('')}…${letters.slice(-kept).join('')}`;
  }
  return text;
}

/** Each name with its box, and with its dot if it is a point's. */
function placeNames({ ctx, chartArea: area, scales: { x, y } }, bots, points) {
  const dots = points.map(point => ({ x: x.getPixelForValue(point.at), y: y.getPixelForValue(point.y), point }));
  const labels = new Labels(area, dots);
  const fitted = name => shortened(ctx, name, Math.min(170, 0.45 * area.width));
  const width = text => ctx.measureText(text).width + 4;
  const levels = bots.map(bot => {
    const text = fitted(bot.name);
    return { text, box: labels.onLine(y.getPixelForValue(bot.y), width(text)) };
  });
  const named = dots.filter(({ point }) => point.named).map(dot => {
    const text = fitted(dot.point.name) + (dot.point.partial ? ' ≥' : '');
    return { text, dot, box: labels.besideDot(dot, width(text)) };
  });
  return [...levels, ...named];
}

/** The reference bots as lines, and for a scatter each point's interval and name. */
function marks(bots, points = []) {
  const inRange = ({ scales: { y } }) => bots.filter(bot => y.min <= bot.y && bot.y <= y.max);
  return {
    id: 'marks',
    afterLayout(chart) {
      chart.names = null;
    },
    beforeDatasetsDraw(chart) {
      const { ctx, chartArea: area, scales: { x, y } } = chart;
      ctx.save();
      Object.assign(ctx, { strokeStyle: `${colour('muted')}55`, lineWidth: 2 });
      for (const { at, low, high } of points) {
        const end = rating => ({
          x: x.getPixelForValue(at),
          y: clamp(y.getPixelForValue(rating), area.top, area.bottom),
        });
        line(ctx, end(low), end(high));
      }
      Object.assign(ctx, { strokeStyle: colour('muted'), lineWidth: 1 });
      ctx.setLineDash([2, 4]);
      for (const bot of inRange(chart)) {
        line(ctx, { x: area.left, y: y.getPixelForValue(bot.y) }, { x: area.right, y: y.getPixelForValue(bot.y) });
      }
      ctx.restore();
    },
    afterDatasetsDraw(chart) {
      const { ctx } = chart;
      ctx.save();
      Object.assign(ctx, { font: `12px ${Chart.defaults.font.family}`, textBaseline: 'middle' });
      Object.assign(ctx, { strokeStyle: colour('ink'), lineWidth: 0.75 });
      chart.names ??= placeNames(chart, inRange(chart), points);
      for (const { dot, box } of chart.names) if (dot) line(ctx, dot, nearestIn(box, dot));
      for (const { text, dot, box } of chart.names) {
        ctx.fillStyle = `${colour('card')}dd`;
        ctx.fillRect(box.left, box.top + 1, box.right - box.left, LABEL_HEIGHT - 2);
        ctx.fillStyle = colour(dot ? 'ink' : 'muted');
        ctx.fillText(text, box.left + 2, box.top + LABEL_HEIGHT / 2);
      }
      ctx.restore();
    },
  };
}

function tradeOff({ points, bots }, format) {
  // Zero has no place on a logarithmic axis, so it stands a decade below the rest.
  const above = points.map(point => point.x).filter(Boolean);
  const zero = 10 ** Math.floor(Math.log10(Math.min(...above, 1)) - 0.5);
  const placed = points.map(point => ({ ...point, at: point.x || zero }));
  const places = placed.map(point => point.at);
  const [min, max] = [Math.min(...places) / 3, Math.max(...places) * 5];
  const frontier = placed.filter(point => point.frontier);
  const digits = max / min > 300 || above.length < points.length ? '1' : '125';
  const isRound = value => new RegExp(`^[${digits}]\\.0e`).test(value.toExponential(1));
  const label = value => (above.length < points.length && value < zero * 1.01 ? format(0) : format(value));
  const ratings = [...points, ...bots].map(({ y }) => y);
  return {
    type: 'scatter',
    data: {
      datasets: [
        {
          data: placed,
          pointStyle: placed.map(p => (p.partial ? 'triangle' : 'circle')),
          pointRotation: 90,
          pointRadius: placed.map(p => (p.partial ? 7 : 5)),
          pointHoverRadius: 7,
          backgroundColor: placed.map(p => colour(p.frontier ? 'accent' : 'muted')),
        },
        {
          data: [...frontier, ...frontier.slice(-1).map(last => ({ ...last, at: max }))],
          showLine: true,
          stepped: 'before',
          borderColor: colour('accent'),
          borderWidth: 1.5,
          pointRadius: 0,
          pointHitRadius: 0,
        },
      ],
    },
    options: {
      parsing: { xAxisKey: 'at' },
      scales: {
        x: {
          type: 'logarithmic',
          min,
          max,
          afterBuildTicks: axis => {
            axis.ticks = axis.ticks.filter(tick => isRound(tick.value));
          },
          ticks: { callback: label, maxRotation: 0 },
        },
        y: {
          suggestedMin: Math.min(...ratings) - 60,
          suggestedMax: Math.max(...ratings) + 90,
          grid: { display: false },
          ticks: { callback: String },
        },
      },
      plugins: {
        tooltip: {
          filter: item => item.datasetIndex === 0,
          callbacks: {
            title: () => '',
            label: ({ raw }) => `${raw.name}: ${interval(raw)}, ${amount(raw, format)}${raw.note}`,
          },
        },
      },
    },
    plugins: [marks(bots, placed)],
  };
}

function ratingOverTime({ points, bots, unit }) {
  const edge = side => ({
    data: points.map(p => ({ x: p.x, y: p[side] })),
    borderWidth: 0,
    pointRadius: 0,
    pointHitRadius: 0,
  });
  return {
    type: 'line',
    data: {
      datasets: [
        {
          data: points,
          borderColor: colour('accent'),
          backgroundColor: colour('accent'),
          borderWidth: 2,
          pointRadius: points.length < 8 ? 3 : 0,
        },
        edge('low'),
        { ...edge('high'), fill: '-1', backgroundColor: `${colour('accent')}22` },
      ],
    },
    options: {
      interaction: { mode: 'index', intersect: false },
      scales: {
        x: { type: 'linear', min: 0, title: { display: true, text: `${unit}s` }, ticks: { precision: 0 } },
        y: { grid: { display: false }, ticks: { callback: String } },
      },
      plugins: {
        tooltip: {
          filter: item => item.datasetIndex === 0,
          callbacks: {
            title: ([item]) => item && `${item.raw.x} ${unit}s, ${item.raw.at}`,
            label: ({ raw }) => interval(raw),
          },
        },
      },
    },
    plugins: [marks(bots)],
  };
}

const CHARTS = {
  cost: values => tradeOff(values, dollars),
  latency: values => tradeOff(values, time),
  history: ratingOverTime,
  latencies: ({ labels, shares }) => ({
    type: 'bar',
    data: {
      labels,
      datasets: [{ data: shares, backgroundColor: colour('link'), categoryPercentage: 1, maxBarThickness: 60 }],
    },
    options: {
      scales: {
        x: { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 16 } },
        y: { ticks: { callback: share => `${share}%` } },
      },
      plugins: { tooltip: { callbacks: { label: ({ raw }) => `${raw.toFixed(1)}% of decisions` } } },
    },
  }),
};

function draw() {
  Object.assign(Chart.defaults, {
    animation: false,
    maintainAspectRatio: false,
    color: colour('muted'),
    borderColor: colour('line'),
  });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.plugins.legend.display = Chart.defaults.plugins.tooltip.displayColors = false;
  for (const figure of document.querySelectorAll('[data-chart]')) {
    const canvas = figure.querySelector('canvas');
    const wanted = dark.matches + figure.dataset.values;
    if (drawn.get(canvas) === wanted) continue;
    drawn.set(canvas, wanted);
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, CHARTS[figure.dataset.chart](JSON.parse(figure.dataset.values)));
  }
}

dark.addEventListener('change', draw);
document.addEventListener('htmx:afterSettle', draw);
draw();
