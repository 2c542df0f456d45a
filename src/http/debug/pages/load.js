// The charts of load over time. Each step is the difference between two readings.
const longestHistory = 120;
const steps = [];
let lastReading = null;

function stepBetween(before, now) {
  const length = now.time - before.time;
  const earlier = new Map(before.processors.map(each => [each.number, each]));
  const rate = (processor, key) => (processor[key] - (earlier.get(processor.number) ?? processor)[key]) / length;
  const total = key => sum(now.processors, each => rate(each, key));
  const share = (processor, key) => Math.min(rate(processor, key), 1);
  return {
    from: before.time,
    to: now.time,
    reading: now,
    load: new Map(now.processors.map(each => [each.number, {busy: share(each, 'busy'), spinning: share(each, 'spinning')}])),
    switches: total('switches'),
    steals: total('steals'),
    handoffs: total('handoffs'),
    preemptions: (now.preemptions - before.preemptions) / length,
  };
}

// From 0 to 100.
const across = time => 100 * (time - steps[0].from) / (steps.at(-1).to - steps[0].from);
const timeAxis = () =>
  html('div', {class: 'axis'}, quiet(`${duration(steps.at(-1).to - steps[0].from)} ago`), quiet('now'));
const canvas = (kind, shapes) => svg('svg', {class: kind, viewBox: '0 0 100 100', preserveAspectRatio: 'none'}, shapes);

// Each layer is [name, tone, value of a step], from the bottom up.
function stackedChart(layers) {
  const height = (step, count) => sum(layers.slice(0, count), ([, , value]) => value(step));
  const highest = Math.max(4, ...steps.map(step => height(step, layers.length)));
  const unit = Math.max(10 ** Math.floor(Math.log10(highest)) / 2, 1);
  const top = Math.ceil(highest / unit) * unit;
  const edge = count => [[steps[0].from, steps[0]], ...steps.map(step => [step.to, step])]
    .map(([time, step]) => `${across(time)},${100 - 100 * height(step, count) / top}`);
  const areas = layers.map(([, tone], index) =>
    svg('polygon', {class: tone, points: [...edge(index + 1), ...edge(index).reverse()].join(' ')}));
  return [
    html('div', {class: 'axis'}, number(top)),
    canvas('plot', areas),
    timeAxis(),
    legend(layers.map(([name, tone, value]) => [tone, `${name} ${number(value(steps.at(-1)))}`])),
  ];
}

function processorStrip(processor) {
  const bars = steps.flatMap(step => {
    const {busy, spinning} = step.load.get(processor.number) ?? {busy: 0, spinning: 0};
    const bar = (tone, share) => svg('rect', {
      class: tone, x: across(step.from), width: across(step.to) - across(step.from), y: 100 - 100 * busy, height: 100 * share,
    });
    return spinning > 0.01 ? [bar('blue', busy), bar('amber', Math.min(spinning, busy))] : [bar('blue', busy)];
  });
  const name = `P${processor.number}${processor.group === 'main' ? '' : ` ${processor.group}`}`;
  return [quiet(name), canvas('strip', bars), html('b', {}, percent(steps.at(-1).load.get(processor.number).busy))];
}

function drawCharts() {
  const last = steps.at(-1);
  const perSecond = (...keys) =>
    html('p', {class: 'quiet rates'}, `Each second: ${keys.map(key => `${number(Math.round(last[key]))} ${key}`).join(', ')}`);
  const shared = level => step => sum(step.reading.groups, group => group.queues[level]);
  const threads = (...states) => step => sum(states, state => step.reading.threads[state]);

  const scrolled = byId('processors').firstChild?.scrollTop ?? 0;
  show('processors', html('div', {class: 'strips'}, last.reading.processors.flatMap(processorStrip)), timeAxis(),
       legend([['blue', 'working'], ['amber', 'looking for work']]), perSecond('steals'));
  byId('processors').firstChild.scrollTop = scrolled;
  show('queues', stackedChart([
    ['local', 'blue', step => sum(step.reading.processors, each => each.queued)],
    ['shared', 'teal', shared(1)],
    ['urgent', 'red', shared(0)],
    ['batch', 'grey', shared(2)],
  ]), perSecond('preemptions'));
  show('threads', stackedChart([
    ['running', 'blue', threads('running')],
    ['spinning', 'amber', threads('spinning')],
    ['blocked', 'red', threads('syscall')],
    ['preempted', 'violet', threads('suspended')],
    ['idle', 'grey', threads('polling', 'parked')],
  ]), perSecond('handoffs'));
  show('population', stackedChart([['alive', 'green', step => step.reading.goroutines]]), perSecond('switches'));
}

function showLoad(now) {
  document.title = `weft: ${now.program}`;
  show('program', now.program);
  show('machine', [`pid ${now.pid}`, counted(now.processors.length, 'processor'), counted(now.cpus, 'CPU'),
                   ...now.quota === null ? [] : [`quota ${number(now.quota)}`]].join(' · '));
  show('groups', html('h3', {}, 'Processor groups'), table(
    ['group', 'processors', 'idle', 'queued'],
    now.groups.map(group => [group.name, group.processors, group.idle,
      sum(group.queues) + sum(now.processors.filter(each => each.group === group.name), each => each.queued)])));

  // A program that was restarted has a history of its own.
  if (lastReading?.pid === now.pid) steps.push(stepBetween(lastReading, now));
  else steps.length = 0;
  lastReading = now;
  if (steps.length > longestHistory) steps.shift();
  if (steps.length > 0) drawCharts();
}
