// Polling. It rests while the page is paused or hidden, and asks less often for what the program is slow to give.
let isPaused = false;
const noCensus = {groups: [], stacks: 0, total: 0, priorities: [0, 0, 0]};
let lastCensus = noCensus;

const sleep = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

async function ask(path) {
  const response = await fetch(`weft/${path}`);
  if (!response.ok) throw new Error((await response.text()).trim() || response.statusText);
  return response.json();
}

// At least `least`, and five times what the last answer took beyond the time for which the server watches by design.
const considerate = (least, watch = 0) => took => Math.max(least, Math.min(5 * (took - watch), 30000));

async function poll(path, draw, pause) {
  for (;;) {
    const start = performance.now();
    try {
      if (!isPaused && !document.hidden) {
        draw(await ask(path));
        show('status');
      }
    } catch (error) {
      show('status', `No answer from the program: ${error.message}`);
    }
    await sleep(pause(performance.now() - start));
  }
}

// Only on demand, since there is one CPU profile at a time, and `go tool pprof` may want it.
async function profileCpu(seconds) {
  const buttons = document.querySelectorAll('[data-seconds]');
  buttons.forEach(each => each.disabled = true);
  show('flame-title', `profiling for ${seconds} s…`);
  try {
    showCpuFlame(await ask(`profile.json?seconds=${seconds}`));
  } catch (error) {
    showGoroutineFlame(lastCensus);
    byId('flame-title').append(html('span', {class: 'failure'}, ` No CPU profile: ${error.message}`));
  }
  buttons.forEach(each => each.disabled = false);
}

// The first profile waits for the first census, whose reading of the symbols would otherwise be in it.
function takeInCensus(census) {
  if (lastCensus === noCensus) profileCpu(2);
  lastCensus = census;
  showGoroutines(census);
}

byId('pause').onclick = () => {
  isPaused = !isPaused;
  show('pause', isPaused ? 'Resume' : 'Pause');
};
byId('search').oninput = () => showGoroutines(lastCensus);
byId('flame-goroutines').onclick = () => showGoroutineFlame(lastCensus);
document.querySelectorAll('[data-seconds]').forEach(each => each.onclick = () => profileCpu(each.dataset.seconds));

// A chart needs two readings, so the second is asked for at once.
ask('load.json').then(showLoad).finally(() => poll('load.json', showLoad, () => steps.length < 4 ? 250 : 1000));
poll('goroutines.json', takeInCensus, considerate(3000));
poll('policies.json', showPolicies, considerate(3000));
poll('waits.json?seconds=1', showWaits, considerate(4000, 1000));
poll('diagnosis.json', showDiagnosis, considerate(3000, 2000));
