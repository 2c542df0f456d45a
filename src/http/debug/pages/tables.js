// The diagnosis, the goroutines, their times, and the policies.
function showDiagnosis(findings) {
  const card = found => html('div', {class: 'finding red', 'data-kind': found.kind},
    html('h3', {}, found.summary),
    html('ul', {}, found.evidence.map(sentence => html('li', {}, sentence))),
    html('div', {class: 'stack'}, found.stack.slice(0, 6).map(frame => frameLine(frame))),
    html('p', {}, html('b', {}, 'Remedy: '), found.remedy));
  show('diagnosis', findings.length > 0 ? findings.map(card) : html('div', {class: 'finding green'},
    html('b', {}, 'No problem was found. '), 'The longer this page is open, the slower a leak it can see.'));
}

const unfolded = new Set();

function stackRow(group) {
  const key = JSON.stringify([group.state, group.stack, group.creator]);
  const own = group.stack.find(frame => !/^(weft::|std::|_)/.test(shortName(frame.function))) ?? group.stack[0];
  const place = own ? `${shortName(own.function)} ${source(own).split('/').at(-1)}` : 'stack unavailable';
  const row = html('details', {},
    html('summary', {}, html('b', {}, number(group.count)), quiet(group.state), html('span', {title: group.name}, group.name),
         html('span', {class: 'place'}, place)),
    html('div', {class: 'stack'}, group.stack.map(frame => frameLine(frame)), frameLine(group.creator, 'created by '),
         html('div', {}, `The first is goroutine ${group.id}, ${duration(group.age)} old.`)));
  row.open = unfolded.has(key);
  row.ontoggle = () => row.open ? unfolded.add(key) : unfolded.delete(key);
  return row;
}

function showGoroutines(census) {
  const wanted = byId('search').value.trim().toLowerCase();
  const words = group => [group.name, group.state, ...[...group.stack, group.creator].flatMap(frame => [frame.function, source(frame)])];
  const shown = census.groups.filter(group => words(group).some(each => each.toLowerCase().includes(wanted)));
  const part = shown.length < census.stacks ? `, of which ${shown.length} are shown` : '';
  show('goroutines-title', `${number(census.total)} on ${counted(census.stacks, 'stack')}${part}`);
  show('goroutines', shown.map(stackRow));
  show('priorities', html('h3', {}, 'Priorities'),
       table(['', 'urgent', 'normal', 'batch'], [['goroutines', ...census.priorities]]));
}

const waitKinds = [['blue', 'running'], ['amber', 'runnable'], ['red', 'system call'], ['teal', 'network'],
                   ['green', 'channel'], ['violet', 'lock'], ['grey', 'asleep']];

function showWaits(report) {
  const bar = times => html('div', {class: 'bar'}, waitKinds.map(([tone, name], index) => {
    const part = html('span', {class: tone, title: `${name}: ${duration(times[index])}`});
    part.style.width = `${100 * times[index] / sum(times)}%`;
    return part;
  }));
  show('waits-title', `in the last ${duration(report.length)}`);
  show('waits', table(['name', 'alive', 'ended', 'time', ''], report.names.map(
    each => [each.name || '(no name)', each.alive, each.ended, duration(sum(each.times)), bar(each.times)])), legend(waitKinds));
}

const policyTitles = {
  admission: 'Admission', pool: 'Pools', backend: 'Backends', elastic: 'Elastic sizing', periodic: 'Periodic tasks', http: 'HTTP',
};

// A row for each set of labels, and a column for each family.
function familyTable(families) {
  const labels = [...new Set(families.flatMap(family => family.series.flatMap(each => each.labels.map(([name]) => name))))];
  const rows = new Map();
  families.forEach((family, column) => {
    for (const each of family.series) {
      const values = labels.map(name => new Map(each.labels).get(name) ?? '');
      const key = JSON.stringify(values);
      if (!rows.has(key)) rows.set(key, [...values, ...families.map(() => '')]);
      const value = !family.histogram ? each.value : each.count > 0 ? each.sum / each.count : 0;
      rows.get(key)[labels.length + column] = family.name.includes('_seconds') ? duration(value) : number(value);
    }
  });
  const head = family => [
    family.outcome ??
      (family.histogram ? 'mean ' : '') + family.name.replace(/^weft_[a-z]+_|_seconds|_total$/g, '').replaceAll('_', ' '),
    `${family.name}: ${family.help}`];
  return table([...labels, ...families.map(head)], [...rows.values()], labels.length);
}

// Outcomes read better as columns than as rows.
function byOutcome(family) {
  const outcomeOf = each => new Map(each.labels).get('outcome');
  return [...new Set(family.series.map(outcomeOf))].map(outcome => ({
    ...family,
    outcome,
    series: family.series.filter(each => outcomeOf(each) === outcome)
      .map(each => ({...each, labels: each.labels.filter(([name]) => name !== 'outcome')})),
  }));
}

function showPolicies(families) {
  show('policies', Object.entries(policyTitles).flatMap(([prefix, title]) => {
    const own = families.filter(family => family.name.startsWith(`weft_${prefix}_`))
      .map(family => ({...family, series: family.series.filter(each => !each.labels.some(pair => `${pair}` === 'server,debug'))}))
      .flatMap(byOutcome);
    return own.length > 0 ? [html('div', {}, html('h3', {}, title), familyTable(own))] : [];
  }));
}
