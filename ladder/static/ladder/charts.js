// Draws each [data-chart] from its data-values, again whenever those or the colours change.
const dark = matchMedia('(prefers-color-scheme: dark)');
const drawn = new WeakMap();
const MOST_NAMES = 14;

const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const number = value => Number(value.toPrecision(2)).toLocaleString('en', { maximumFractionDigits: 8 });
const dollars = value => `$${number(value)}`;
const time = ms => (ms < 1000 ? `${number(ms)} ms` : `${number(ms / 1000)} s`);
const interval = point => `${Math.round(point.y)} (${Math.round(point.low)} to ${Math.round(point.high)})`;

/** The reference bots as lines, and for a scatter each point's interval and name. */
const marks = (bots, points = []) => ({
  id: 'marks',
  beforeDatasetsDraw({ ctx, chartArea: area, scales: { x, y } }) {
    const taken = [];
    const write = (text, places) => {
      const width = ctx.measureText(text).width;
      const isFree = ([left, top]) =>
        left >= area.left && left + width <= area.right &&
        !taken.some(([l, t, w]) => left < l + w && l < left + width && Math.abs(top - t) < 13);
      const place = places(width).find(isFree);
      if (place) taken.push([...place, width]) && ctx.fillText(text, ...place);
    };
    const line = (...ends) => {
      ctx.beginPath(), ctx.moveTo(ends[0], ends[1]), ctx.lineTo(ends[2], ends[3]), ctx.stroke();
    };
    ctx.save();
    ctx.font = `12px ${Chart.defaults.font.family}`;
    for (const point of points) {
      const [left, top] = [x.getPixelForValue(point.at), y.getPixelForValue(point.y)];
      const [low, high] = [point.low, point.high].map(value =>
        Math.min(area.bottom, Math.max(area.top, y.getPixelForValue(value)))
      );
      Object.assign(ctx, { strokeStyle: `${colour('muted')}55`, lineWidth: 2, fillStyle: colour('ink') });
      line(left, low, left, high);
      if (point.frontier || points.length <= MOST_NAMES) {
        write(point.name, width => [[left + 9, top - 6], [left - 9 - width, top - 6], [left + 9, top + 15]]);
      }
    }
    Object.assign(ctx, { strokeStyle: colour('muted'), lineWidth: 1, fillStyle: colour('muted') });
    ctx.setLineDash([2, 4]);
    for (const bot of bots.filter(({ y: rating }) => y.min <= rating && rating <= y.max)) {
      const top = y.getPixelForValue(bot.y);
      line(area.left, top, area.right, top);
      write(bot.name, width => [area.left + 4, area.right - width].flatMap(l => [[l, top - 4], [l, top + 13]]));
    }
    ctx.restore();
  },
});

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
  const label = value => (above.length < points.length && value < zero * 1.01 ? 'free' : format(value));
  const ratings = [...points, ...bots].map(({ y }) => y);
  return {
    type: 'scatter',
    data: {
      datasets: [
        {
          data: placed,
          pointRadius: 5,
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
            label: ({ raw }) => `${raw.name}: ${interval(raw)}, ${format(raw.x)}${raw.note}`,
          },
        },
      },
    },
    plugins: [marks(bots, placed)],
  };
}

function ratingOverTime({ points, bots }) {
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
        x: { type: 'linear', min: 0, title: { display: true, text: 'games' }, ticks: { precision: 0 } },
        y: { grid: { display: false }, ticks: { callback: String } },
      },
      plugins: {
        tooltip: {
          filter: item => item.datasetIndex === 0,
          callbacks: {
            title: ([item]) => item && `${item.raw.x} games, ${item.raw.at}`,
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
