// The flame graph, with its root at the top. Its first level is the goroutine's name. A click zooms.
const flameRow = 20;
const mostFlameRows = 14;  // the rest is scrolled to

// Each sample is {count, name, stack}, whose functions come innermost first.
function flameTree(samples) {
  const root = {name: 'all', count: 0, children: new Map()};
  for (const {count, name, stack} of samples) {
    let node = root;
    root.count += count;
    for (const each of [name || '(no name)', ...[...stack].reverse()]) {
      if (!node.children.has(each)) node.children.set(each, {name: each, count: 0, children: new Map(), parent: node});
      node = node.children.get(each);
      node.count += count;
    }
  }
  return root;
}

// Names are grey, weft's functions blue, and the program's warm.
function flameColour(name, depth) {
  const shade = [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 997, 0) / 997;
  if (depth < 2) return 'hsl(216 16% 86%)';
  return name.startsWith('weft::') ? `hsl(${200 + 20 * shade} 70% 80%)` : `hsl(${16 + 32 * shade} 92% 74%)`;
}

function drawFlame(root, unit, focus = root) {
  const boxes = [];
  let deepest = 0;
  const box = (node, depth, left, width) => {
    const label = depth < 2 ? node.name : shortName(node.name);
    const title = `${node.name}\n${counted(node.count, unit)}, ${percent(node.count / root.count)}`;
    const made = html('button', {type: 'button', title}, label);
    Object.assign(made.style, {
      left: `${left}%`, width: `${width}%`, top: `${depth * flameRow}px`, background: flameColour(label, depth),
    });
    made.onclick = () => drawFlame(root, unit, node);
    boxes.push(made);
    deepest = Math.max(deepest, depth);
  };
  const descend = (node, depth, left) => {
    const width = 100 * node.count / focus.count;
    if (width >= 0.15) {
      box(node, depth, left, width);
      [...node.children.values()].sort((a, b) => b.count - a.count)
        .reduce((next, child) => next + descend(child, depth + 1, next), left);
    }
    return width;
  };
  const above = [];
  for (let node = focus.parent; node; node = node.parent) above.unshift(node);
  above.forEach((node, depth) => box(node, depth, 0, 100));
  if (root.count > 0) descend(focus, above.length, 0);
  show('flame', boxes.length > 0 ? boxes : quiet(`There is no ${unit}.`));
  byId('flame').style.height = `${Math.min(deepest + 1, mostFlameRows) * flameRow}px`;
}

function showCpuFlame(profile) {
  const root = flameTree(profile.samples.map(each => ({...each, stack: each.stack.map(index => profile.functions[index])})));
  show('flame-title', `CPU time: ${counted(root.count, 'sample')} in ${duration(profile.length)}`);
  drawFlame(root, 'sample');
}

function showGoroutineFlame(census) {
  show('flame-title', 'where goroutines are');
  drawFlame(flameTree(census.groups.map(each => ({...each, stack: each.stack.map(frame => frame.function)}))), 'goroutine');
}
